package codec_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
)

// The fuzz targets keep windows and outputs small, for speed.
const fuzzWindow, fuzzOutput = 1 << 20, 1 << 20

// handMadeFrames have the features that our encoders do not write.
var handMadeFrames = map[compress.Algorithm][]string{
	compress.Zstd: {
		"\x28\xb5\x2f\xfd\x00\x00" + "\x18\x00\x00raw" + "\x52\x00\x00r" + "\x14\x00\x00\x00\x00" + "\x01\x00\x00",
		"\x28\xb5\x2f\xfd\x24\x00" + "\x01\x00\x00" + "\x99\xe9\xd8\x51",
		"\x50\x2a\x4d\x18\x04\x00\x00\x00skip",
	},
	compress.LZ4: {
		"\x04\x22\x4d\x18\x40\x40\xc0" + "\x04\x00\x00\x80text" + "\x09\x00\x00\x00\x04\x04\x00\x50tail!" + "\x00\x00\x00\x00",
		"\x04\x22\x4d\x18\x64\x40\xa7" + "\x00\x00\x00\x00" + "\x05\x5d\xcc\x02",
		"\x5f\x2a\x4d\x18\x04\x00\x00\x00skip",
	},
}

func addFrames(f *testing.F) {
	for _, a := range compress.Algorithms() {
		for _, frame := range handMadeFrames[a] {
			f.Add(byte(a), []byte(frame), byte(0))
		}
		for _, content := range [][]byte{text(1, 60), text(2, 900), slices.Concat(noise(40), make([]byte, 300))} {
			f.Add(byte(a), frameOf(f, a, content, 500), byte(6))
		}
	}
}

// frameOf flushes after each piece.
func frameOf(t testing.TB, a compress.Algorithm, content []byte, piece int) (frame []byte) {
	e := codec.Encoder{Method: compress.Method{Algorithm: a}, MaxWindow: 64 << 10}
	for p := range slices.Chunk(content, piece) {
		var err error
		frame, err = e.Append(frame, p)
		if err != nil {
			t.Fatal(err)
		}
	}
	return e.End(frame)
}

// A decoding is what became of the first frame of some input.
type decoding struct {
	plain []byte
	ended bool
	used  int // if it ended
	err   error
}

func (d decoding) String() string {
	return fmt.Sprintf("%d bytes (%.60q) from %d, ended %t, error %v", len(d.plain), d.plain, d.used, d.ended, d.err)
}

var errTooMuch = errors.New("more output than a fuzz target keeps")

func decodeFrame(t *testing.T, a compress.Algorithm, src []byte, piece int) (got decoding) {
	d := codec.Decoder{Algorithm: a, MaxWindow: fuzzWindow}
	defer d.Reset()
	for p := range slices.Chunk(src, piece) {
		for more := true; more; {
			plain, n, err := d.Decode(p)
			got.plain = append(got.plain, plain...)
			got.used += n
			p = p[n:]
			more = len(plain) > 0
			switch {
			case errors.Is(err, io.EOF):
				got.ended = true
				return got
			case err != nil:
				return decoding{plain: got.plain, err: err}
			case len(got.plain) > fuzzOutput:
				return decoding{plain: got.plain, err: errTooMuch}
			}
		}
		if len(p) > 0 {
			t.Fatalf("the decoder rests with %d bytes unconsumed", len(p))
		}
	}
	return got
}

func agreeSoFar(a, b []byte) bool { return bytes.HasPrefix(a, b) || bytes.HasPrefix(b, a) }

// FuzzDecoder gives any bytes to the frame walkers, whole and in pieces, and then
// sends the same bytes as content through the codec that they have just used.
func FuzzDecoder(f *testing.F) {
	addFrames(f)
	f.Fuzz(func(t *testing.T, id byte, src []byte, cut byte) {
		a := compress.Algorithm(id)
		piece := 1 + int(cut)
		if !slices.Contains(compress.Algorithms(), a) || len(src) == 0 {
			return
		}
		whole := decodeFrame(t, a, src, len(src))
		pieces := decodeFrame(t, a, src, piece)
		if whole.ended != pieces.ended || (whole.err == nil) != (pieces.err == nil) || !agreeSoFar(whole.plain, pieces.plain) ||
			whole.err == nil && (whole.used != pieces.used || len(whole.plain) != len(pieces.plain)) {
			t.Fatalf("whole: %v\nin pieces of %d: %v", whole, piece, pieces)
		}
		content := src[:min(len(src), 4000)]
		frame := frameOf(t, a, content, 50*piece)
		if got := decodeFrame(t, a, frame, piece); !got.ended || got.used != len(frame) || !bytes.Equal(got.plain, content) {
			t.Fatalf("%d bytes come back as %v", len(content), got)
		}
	})
}

// Fuzzing found these. The C libraries let such frames pass.
func TestDamageThatCOverlooksIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		algorithm compress.Algorithm
		frame     string
	}{
		"a match at distance 0":     {compress.LZ4, "\x04\x22\x4d\x18\x40\x40\xc0\x09\x00\x00\x00\x04\x00\x00\x50tail!\x00\x00\x00\x00"},
		"a false content size":      {compress.Zstd, "\x28\xb5\x2f\xfd\x80\x30\xc2\x5d\x20\x00\x01\x00\x00"},
		"a block of no bytes":       {compress.Zstd, "\x28\xb5\x2f\xfd\x00\x30\x05\x00\x00"},
		"a byte after no sequences": {compress.Zstd, "\x28\xb5\x2f\xfd\x00\x30\x2d\x00\x00\x08x\x80\x00!"},
	} {
		if got := decodeFrame(t, c.algorithm, []byte(c.frame), 1); got.err == nil || len(got.plain) > 0 {
			t.Errorf("%s: %v", name, got)
		}
	}
}
