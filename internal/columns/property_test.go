package columns

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pgpress/pgpress/internal/wire"
)

// check is rapid.Check with a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

func timestamps(layout string) *rapid.Generator[string] {
	return rapid.Map(rapid.Int64(), func(n int64) string { return epoch.Add(time.Duration(n)).Format(layout) })
}

var columnKinds = []*rapid.Generator[string]{
	rapid.Map(rapid.Int64(), func(n int64) string { return fmt.Sprint(n) }),
	rapid.StringMatching(`-?[1-9][0-9]{0,8}(\.[0-9]{1,9})?`),
	rapid.StringMatching(`-?[01]{1,3}(\.[01]{0,3}|e5)?`),
	timestamps(time.DateOnly),
	timestamps("2006-01-02 15:04:05.999999-07"),
	timestamps("2006-01-02T15:04:05.000Z"),
	rapid.StringMatching(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`),
	rapid.StringMatching(`\\x([0-9a-f]{2}){8,30}`),
	rapid.StringMatching(`user[0-9]{1,4}@example\.com`),
	rapid.StringMatching(`[ab\t,\n\\N]{0,5}`),
	rapid.Map(rapid.SliceOfN(rapid.Byte(), 8, 8), func(p []byte) string { return string(p) }),
	rapid.SampledFrom([]string{"", "new", strings.Repeat("x", slack), strings.Repeat("y", slack+1)}),
	rapid.String(),
}

// drawColumn picks a kind of value, perhaps with near misses among them.
func drawColumn(t *rapid.T) *rapid.Generator[string] {
	kind := rapid.SampledFrom(columnKinds).Draw(t, "kind")
	if rapid.IntRange(0, 3).Draw(t, "clean") > 0 {
		return kind
	}
	missed := rapid.SampledFrom(nearMisses).Draw(t, "misses").missed
	return rapid.OneOf(kind, kind, kind, rapid.SampledFrom(missed))
}

// drawRows draws a few values for each column and deals them out, since to draw
// every field would be slow. Some rows are ragged, and some have a huge field.
func drawRows(t *rapid.T, most int, random *rand.Rand) []row {
	rows := make([]row, rapid.IntRange(most/10, most).Draw(t, "rows"))
	for range rapid.IntRange(1, 6).Draw(t, "columns") {
		values := rapid.SliceOfN(drawColumn(t), 1, 60).Draw(t, "values")
		nulls := rapid.SampledFrom([]float64{0, 0, 0.01, 0.5, 1}).Draw(t, "nulls")
		for i := range rows {
			var field []byte
			if random.Float64() >= nulls {
				field = []byte(pick(random, values...))
			}
			rows[i] = append(rows[i], field)
		}
	}
	for range rapid.IntRange(0, 2).Draw(t, "odd rows") {
		r := &rows[random.IntN(len(rows))]
		*r = (*r)[:random.IntN(len(*r)+1)]
		for range random.IntN(3) {
			*r = append(*r, bytes.Repeat([]byte{'7'}, random.IntN(1<<random.IntN(19))))
		}
	}
	return rows
}

// drawStream draws results, with messages of any type and content among them.
func drawStream(t *rapid.T, mostRows int, random *rand.Rand) (stream []byte) {
	types := rapid.OneOf(rapid.SampledFrom([]byte{wire.DataRow, wire.CopyData, typeLiteral, typeBatch}), rapid.Byte())
	for range rapid.IntRange(1, 3).Draw(t, "results") {
		result := rapid.SampledFrom(formats).Draw(t, "format").write(drawRows(t, mostRows, random))
		for rest := result; len(rest) > 0; {
			_, body, next, _ := wire.Cut(rest)
			if rest = next; len(body) > 0 && random.IntN(mostRows) == 0 {
				body[random.IntN(min(len(body), 12))] ^= 1 << random.IntN(8) // a malformed row
			}
		}
		stream = append(stream, result...)
		for range rapid.IntRange(0, 2).Draw(t, "others") {
			stream = wire.Append(stream, types.Draw(t, "type"), rapid.SliceOf(rapid.Byte()).Draw(t, "body"))
		}
	}
	return stream
}

func drawRandom(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
}

func TestBatchesComeBack(t *testing.T) {
	total := 0
	check(t, func(t *rapid.T) {
		stream := drawStream(t, 600, drawRandom(t))
		inner, batches := transposed(segments(stream, rapid.IntRange(minBatch, maxBatch).Draw(t, "segment"))...)
		mustDecode(t, newDecoder(), stored(inner), stream)
		total += batches
	})
	if total < 100 {
		t.Errorf("only %d batches were made", total)
	}
}

// TestEachSegmentComesBackAtOnce ends frames anywhere, and cuts both the plain
// and the compressed bytes anywhere.
func TestEachSegmentComesBackAtOnce(t *testing.T) {
	check(t, func(t *rapid.T) {
		random := drawRandom(t)
		stream := drawStream(t, 5000, random)
		size := rapid.SampledFrom([]int{3000, 8 << 10, segmentSize, 300 << 10}).Draw(t, "segment")
		cut := segments(stream, size)
		if rapid.IntRange(0, 4).Draw(t, "spares headers") == 0 {
			cut = slices.Collect(slices.Chunk(stream, size))
		}
		e, d := newEncoder(), newDecoder()
		for _, segment := range cut {
			src, err := e.Append(nil, segment)
			if err != nil {
				t.Fatal(err)
			}
			ended := random.IntN(1<<20) < size
			if ended {
				src = e.End(src)
			}
			mustDecode(t, &nibbler{d, random}, src, segment)
			if d.InBlock() || d.InFrame() == ended {
				t.Fatalf("InBlock = %t and InFrame = %t, with ended = %t", d.InBlock(), d.InFrame(), ended)
			}
		}
		mustDecode(t, d, e.End(nil), nil)
	})
}

// A nibbler hands its decoder the input in pieces of random size.
type nibbler struct {
	decoder
	random *rand.Rand
}

func (b *nibbler) Decode(src []byte) (plain []byte, n int, err error) {
	for {
		piece := src[n:min(len(src), n+b.random.IntN(1<<b.random.IntN(14)))]
		plain, used, err := b.decoder.Decode(piece)
		if n += used; len(plain) > 0 || err != nil || n == len(src) {
			return plain, n, err
		}
	}
}

func TestAnyBytesComeBack(t *testing.T) {
	check(t, func(t *rapid.T) {
		bytesOfHeaders := rapid.SampledFrom([]byte{0, 0, 0, 3, 4, 5, 0x7f, wire.DataRow, wire.CopyData, typeLiteral, typeBatch})
		cut := rapid.SliceOf(rapid.SliceOf(bytesOfHeaders)).Draw(t, "segments")
		mustDecode(t, newDecoder(), encode(t, newEncoder(), nil, cut), slices.Concat(cut...))
	})
}
