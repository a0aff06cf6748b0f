package columns

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/wire"
)

const (
	segmentSize = 64 << 10
	window      = 512 << 10
)

// segmentSizes run from too short for a batch to the default, which comes last.
var segmentSizes = []int{1 << 10, 4 << 10, 8 << 10, 24 << 10, segmentSize}

// failer is what *testing.T and *rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// encoder and decoder are what this package and compress have in common.
type encoder interface {
	Append(dst, segment []byte) ([]byte, error)
	End(dst []byte) []byte
}

type decoder interface {
	Decode(src []byte) (plain []byte, n int, err error)
}

func zstdEncoder(window int) *compress.Encoder {
	return &compress.Encoder{Method: compress.Method{Algorithm: compress.Zstd, Level: 3}, MaxWindow: window}
}

func zstdDecoder() *compress.Decoder {
	return &compress.Decoder{Algorithm: compress.Zstd, MaxWindow: window}
}

func newEncoder() *Encoder { return NewEncoder(zstdEncoder(window)) }
func newDecoder() *Decoder { return NewDecoder(zstdDecoder()) }

// segments cuts a stream as pgwire does: at the size, but not inside a header.
func segments(stream []byte, size int) (all [][]byte) {
	start := 0
	for at := 0; at < len(stream); {
		if at+wire.HeaderSize-start > size {
			all, start = append(all, stream[start:at]), at
		}
		for at += nextMessage(stream[at:], position{}); at-start > size; start += size {
			all = append(all, stream[start:start+size])
		}
	}
	return append(all, stream[start:])
}

// encode appends one frame.
func encode(t failer, e encoder, dst []byte, segments [][]byte) []byte {
	for _, segment := range segments {
		var err error
		if dst, err = e.Append(dst, segment); err != nil {
			t.Fatalf("Append: %v", err)
		}
	}
	return e.End(dst)
}

// drain feeds all of src to d, through any number of frames.
func drain(d decoder, src []byte, yield func([]byte)) error {
	for {
		plain, n, err := d.Decode(src)
		switch src = src[n:]; {
		case len(plain) > 0:
			yield(plain)
		case !errors.Is(err, io.EOF):
			return err
		}
	}
}

func decode(d decoder, src []byte) (out []byte, err error) {
	err = drain(d, src, func(p []byte) { out = append(out, p...) })
	return out, err
}

func mustDecode(t failer, d decoder, src, want []byte) {
	t.Helper()
	got, err := decode(d, src)
	if err != nil {
		t.Fatalf("Decode: %v", err)
	}
	if !bytes.Equal(got, want) {
		t.Fatalf("decoded %d bytes that differ from the %d that were encoded", len(got), len(want))
	}
}

// sizes checks the round trip, and returns the size of the stream as columns
// and as the standard format's zstd.
func sizes(t failer, stream []byte, size int) (columns, plain int) {
	t.Helper()
	cut := segments(stream, size)
	frame := encode(t, newEncoder(), nil, cut)
	mustDecode(t, newDecoder(), frame, stream)
	return len(frame), len(encode(t, zstdEncoder(plainWindow), nil, cut))
}

// onlyRows returns the rows of a reply, which are what CompressedData compresses.
func onlyRows(reply []byte) (rows []byte) {
	for typ, body, rest, ok := wire.Cut(reply); ok; typ, body, rest, ok = wire.Cut(rest) {
		if rowTypes[typ] {
			rows = wire.Append(rows, typ, body)
		}
	}
	return rows
}

// rechunk joins the bodies of messages, and cuts them into CopyData of one size.
func rechunk(stream []byte, size int) (chunks []byte) {
	var text []byte
	for _, body, rest, ok := wire.Cut(stream); ok; _, body, rest, ok = wire.Cut(rest) {
		text = append(text, body...)
	}
	for chunk := range slices.Chunk(text, size) {
		chunks = wire.Append(chunks, wire.CopyData, chunk)
	}
	return chunks
}

// checkSize compares rows with plain zstd, and returns their size as columns.
func checkSize(t *testing.T, name string, rows []byte, limit float64, cuts ...int) int {
	t.Helper()
	var columns, plain int
	for _, size := range cuts {
		if columns, plain = sizes(t, rows, size); float64(columns) > limit*float64(plain) {
			t.Errorf("%s in segments of %d: %d bytes against %d with plain zstd", name, size, columns, plain)
		}
	}
	t.Logf("%-40s %9d plain zstd, %9d columns, %.3f", name, plain, columns, float64(columns)/float64(plain))
	return columns
}
