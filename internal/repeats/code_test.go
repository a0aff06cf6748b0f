package repeats

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/pool"
)

func TestEachContextHasACompleteCode(t *testing.T) {
	for c := range contextCount {
		for index, m := range meanings[c] {
			word := codewords[c][m.symbol]
			if m.width == 0 || word.width != m.width || int(word.bits) != index>>(maxCodeBits-m.width) {
				t.Fatalf("in context %d the bits %08b mean %+v, which is written %+v", c, index, m, word)
			}
		}
	}
}

func TestTheFixedCodeDoesNotChange(t *testing.T) {
	const want uint32 = 0xfa51b3c7
	if sum := crc32.ChecksumIEEE(fmt.Append(nil, codewords)); sum != want {
		t.Errorf("the checksum is %#x, want %#x: another code needs another version of the extension", sum, want)
	}
}

// roundTripValue returns the bits that a value takes.
func roundTripValue(t *testing.T, c context, value, above []byte) int {
	t.Helper()
	var w valueWriter
	w.writeValue(c, value, above)
	size := w.position()
	var out pool.Buffer
	defer out.Release()
	out.Append(above)
	r := valueReader{bitReader: bitReader{in: w.finish()}, out: &out, limit: 2 * MaxBody}
	null, err := r.readField(c, span{0, len(above)})
	if got := out.B[len(above):]; null || err != nil || !bytes.Equal(got, value) || int(r.position) != size {
		t.Fatalf("%q below %q came back as %q, null %v, in %d of %d bits: %v", value, above, got, null, r.position, size, err)
	}
	return size
}

func TestAnyValueComesBackAndHardlyGrows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	alphabets := []string{"\x00\x01\x7f\x80\xff", "01", "0123456789abcdefABCDEF-:", "         a"}
	draw := func(size int, alphabet string) []byte {
		p := make([]byte, size)
		for i := range p {
			p[i] = alphabet[random.IntN(len(alphabet))]
			if random.IntN(16) == 0 {
				p[i] = byte(random.Uint32())
			}
		}
		return p
	}
	for range 30_000 {
		alphabet := alphabets[random.IntN(len(alphabets))]
		size := random.IntN(1 << random.IntN(7))
		value := draw(size, alphabet)
		above := draw(size+random.IntN(2), alphabet)
		if bits := roundTripValue(t, context(random.IntN(int(atFieldBelow)+1)), value, above); bits > 8*size+24 {
			t.Fatalf("%q takes %d bits", value, bits)
		}
	}
	roundTripValue(t, atValue, make([]byte, MaxBody), nil)
}

func TestOnlyALongValueIsCompressedByItself(t *testing.T) {
	repeated := []byte(strings.Repeat("token=4f9a1c07d2;", 1000))
	short := repeated[:minPacked-1]
	if bits := roundTripValue(t, atField, short, nil); bits < 4*len(short) {
		t.Errorf("a short value takes %d bits, so its size shows its repeats", bits)
	}
	for _, size := range []int{minPacked, maxSpelled + 1} {
		if bits := roundTripValue(t, atField, repeated[:size], nil); bits > 8*80 {
			t.Errorf("%d bytes take %d bits", size, bits)
		}
	}
}

func TestTheCodeSuitsCommonKindsOfValue(t *testing.T) {
	for _, c := range []struct {
		value, above string
		most         int // bits
	}{
		{"48213", "", 24},
		{"-1234.56", "", 44},
		{"2026-02-21 14:42:03+00", "", 92},
		{"2026-02-21 14:47:03+00", "2026-02-21 14:42:03+00", 24},
		{"9f1c427e-d035-4b86-a1ee-0758c36db924", "", 176},
		{"https://www.example.org/products/garden-chair?colour=green", "", 320},
		{"The parcel was left with a neighbour, who signed for it.", "", 272},
		{`{"id": 17, "tags": ["new", "sale"], "price": 4.5, "seen": null}`, "", 304},
		{"北京市朝阳区建国路", "", 192},
		{"Москва, улица Тверская", "", 224},
		{"pad" + strings.Repeat(" ", 200), "", 56},
		{"\x00\x00\x00\x00\x00\x00\x12\x67", "", 24},
		{"\x00\x00\x00\x00\x00\x00\x12\x68", "\x00\x00\x00\x00\x00\x00\x12\x67", 12},
	} {
		start := atField
		if c.above != "" {
			start = atFieldBelow
		}
		if bits := roundTripValue(t, start, []byte(c.value), []byte(c.above)); bits > c.most {
			t.Errorf("%q takes %d bits, want at most %d", c.value, bits, c.most)
		}
	}
}
