package rows

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/wire"
)

// failer is what *testing.T and *rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// segments cuts messages as a connection does: at most at the given size, between
// messages if it can, and never inside a header.
func segments(stream []byte, size func(index int) int) (all []wire.Segment) {
	owed, typ := 0, byte(0)
	for len(stream) > 0 {
		limit := min(size(len(all)), len(stream))
		s := wire.Segment{Continues: typ}
		end := min(owed, limit)
		owed -= end
		for end < limit {
			next := end + 1 + int(binary.BigEndian.Uint32(stream[end+1:]))
			if next > limit && end > 0 {
				break
			}
			s.Starts = append(s.Starts, int32(end))
			typ = stream[end]
			end = max(min(next, limit), end+wire.HeaderSize)
			owed = next - end
		}
		s.Bytes, stream = stream[:end], stream[end:]
		all = append(all, s)
	}
	return all
}

func every(size int) func(int) int { return func(int) int { return size } }

// asSent gives the sizes in which a server sends a result.
func asSent(index int) int { return MaxBatch / max(2-index, 1) }

func appendRows(t failer, dst []byte, e *Encoder, s wire.Segment) []byte {
	t.Helper()
	dst, ok := e.AppendRows(dst, wire.Stretch{Bytes: s.Bytes, Head: len(s.Head()), Continues: s.Continues}, Copy{})
	if !ok {
		t.Fatalf("a batch of %d bytes is beyond a limit", len(s.Bytes))
	}
	return dst
}

// encodeWith returns a batch for each segment, and ends the set.
func encodeWith(t failer, e *Encoder, segments []wire.Segment) (batches [][]byte) {
	t.Helper()
	defer e.EndSet()
	for _, s := range segments {
		batches = append(batches, appendRows(t, nil, e, s))
	}
	return batches
}

func encode(t failer, segments []wire.Segment) [][]byte {
	t.Helper()
	return encodeWith(t, new(Encoder), segments)
}

func decode(batches [][]byte) (out []byte, err error) {
	var d Decoder
	defer d.Release()
	for _, batch := range batches {
		out, err = d.Decode(out, batch)
		if err != nil {
			return out, err
		}
	}
	return out, nil
}

// framing is about what a batch costs on the wire besides its bytes.
const framing = 8

func wireSize(batches [][]byte) int {
	size := 0
	for _, batch := range batches {
		size += framing + len(batch)
	}
	return size
}

// roundTrip checks that each segment comes back, and returns their size on the wire.
func roundTrip(t failer, segments []wire.Segment) int {
	t.Helper()
	batches := encode(t, segments)
	var d Decoder
	defer d.Release()
	var out []byte
	for i, batch := range batches {
		var err error
		out, err = d.Decode(out[:0], batch)
		if err != nil {
			t.Fatalf("batch %d: %v", i, err)
		}
		if want := segments[i].Bytes; !bytes.Equal(out, want) {
			at := 0
			for at < len(out) && at < len(want) && out[at] == want[at] {
				at++
			}
			from := max(at-20, 0)
			t.Fatalf("batch %d differs at byte %d:\n got %.60q\nwant %.60q", i, at, out[from:], want[from:])
		}
	}
	return wireSize(batches)
}

// standard returns the segments as the standard format compresses them.
func standard(t failer, segments []wire.Segment) (blocks [][]byte) {
	e := codec.Encoder{Method: compress.Method{Algorithm: compress.Zstd}, MaxWindow: 64 << 10}
	defer e.End(nil)
	for _, s := range segments {
		block, err := e.Append(nil, s.Bytes)
		if err != nil {
			t.Fatalf("Append: %v", err)
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// onlyRows returns the DataRow and CopyData messages of a reply.
func onlyRows(reply []byte) (rows []byte) {
	for typ, body, rest, ok := wire.Cut(reply); ok; typ, body, rest, ok = wire.Cut(rest) {
		if typ == wire.DataRow || typ == wire.CopyData {
			rows = wire.Append(rows, typ, body)
		}
	}
	return rows
}

// bodies joins the bodies of messages.
func bodies(messages []byte) (joined []byte) {
	for _, body, rest, ok := wire.Cut(messages); ok; _, body, rest, ok = wire.Cut(rest) {
		joined = append(joined, body...)
	}
	return joined
}

// copyData cuts data into CopyData messages of one size.
func copyData(data []byte, size int) (messages []byte) {
	for chunk := range slices.Chunk(data, size) {
		messages = wire.Append(messages, wire.CopyData, chunk)
	}
	return messages
}
