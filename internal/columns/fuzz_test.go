package columns

import (
	"bytes"
	"errors"
	"testing"

	"github.com/pgpress/pgpress/internal/wire"
)

// FuzzColumns takes its input in turn for a batch, for all that zstd carries,
// and for messages to be encoded.
func FuzzColumns(f *testing.F) {
	for _, format := range formats[:5] {
		stream := format.write(generate(20, everyCoding))
		inner, _ := transposed(stream)
		f.Add(inner)
		f.Add(inner[wire.HeaderSize:])
		f.Add(stream[:nextMessage(stream, position{})])
	}
	f.Add(restart)
	a, b := borrowReader(), borrowReader()
	f.Fuzz(func(t *testing.T, input []byte) {
		input = input[:min(len(input), segmentSize)]
		checkNoOldMemory(t, a, b, input)

		d := newDecoder()
		defer d.Reset()
		if err := drain(d, stored(input), func([]byte) {}); err != nil && !errors.Is(err, ErrCorrupt) {
			t.Fatal(err)
		}

		d.Reset()
		stream := bytes.Repeat(input, 1+2*minBatch/(len(input)+1))
		inner, _ := transposed(segments(stream, 3*minBatch/2)...)
		mustDecode(t, d, stored(inner), stream)
	})
}

// checkNoOldMemory expands a batch with two readers whose memory differs.
func checkNoOldMemory(t *testing.T, a, b *reader, body []byte) {
	soil(a, 1)
	soil(b, 2)
	first, firstErr := a.expand(body)
	second, secondErr := b.expand(body)
	if !bytes.Equal(first, second) || (firstErr == nil) != (secondErr == nil) || len(first) > maxBatch {
		t.Fatalf("%q gave %q (%v), and then %q (%v)", body, first, firstErr, second, secondErr)
	}
}

func soil(r *reader, marker byte) {
	old := span{int32(marker), int32(marker)}
	fill(r.arena[:], marker)
	fill(r.numbers, int64(marker))
	fill(r.scales, int64(marker))
	fill(r.cells, old)
	fill(r.values, old)
	fill(r.entries[:], old)
}

func fill[T any](s []T, value T) {
	if s = s[:cap(s)]; len(s) > 0 {
		s[0] = value
	}
	for n := 1; n < len(s); n *= 2 {
		copy(s[n:], s[:n])
	}
}

func TestDamagedBatchesDiscloseNothing(t *testing.T) {
	a, b := borrowReader(), borrowReader()
	for _, format := range formats[:5] {
		inner, _ := transposed(format.write(generate(20, everyCoding)))
		typ, body, _, _ := wire.Cut(inner)
		if typ != typeBatch {
			t.Fatalf("%s made no batch", format.name)
		}
		for i := range body[:150] { // the head, and a little more
			for _, flip := range []byte{0x01, 0x06, 0x80} {
				body[i] ^= flip
				checkNoOldMemory(t, a, b, body)
				body[i] ^= flip
			}
		}
	}
}
