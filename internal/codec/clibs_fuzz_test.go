//go:build clibs

package codec_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/testkit/clib"
)

// A library is the C implementation of an algorithm.
type library struct {
	newDecoder func() (*clib.Decoder, error)
	// newEncoder takes its options from the bits of choice.
	newEncoder func(choice byte, size int) (clib.Encoder, error)
}

var libraries = map[compress.Algorithm]library{
	compress.Zstd: {
		func() (*clib.Decoder, error) { return clib.NewZstdDecoder(20) },
		func(choice byte, size int) (clib.Encoder, error) {
			return clib.NewZstdEncoder(clib.ZstdOptions{
				Checksum: choice&1 != 0, ContentSize: size * int(choice>>1&1), WindowLog: 10 + 2*int(choice>>2&3), Level: int(choice>>4) - 3,
			})
		},
	},
	compress.LZ4: {clib.NewLZ4Decoder, func(choice byte, size int) (clib.Encoder, error) {
		return clib.NewLZ4Encoder(clib.LZ4Options{
			Checksum: choice&1 != 0, ContentSize: size * int(choice>>1&1),
			BlockChecksum: choice&4 != 0, Independent: choice&8 != 0, Level: int(choice>>4) % 13,
		})
	}},
	compress.Gzip: {clib.NewGzipDecoder, func(choice byte, _ int) (clib.Encoder, error) {
		return clib.NewGzipEncoder(int(choice) % 10)
	}},
}

func (l library) decodeFrame(t *testing.T, src []byte) (got decoding) {
	d, err := l.newDecoder()
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	d.MaxOutput = fuzzOutput
	var rest []byte
	got.plain, rest, got.ended, got.err = d.Decode(nil, src)
	got.used = len(src) - len(rest)
	return got
}

// frameOf flushes in the middle.
func (l library) frameOf(t testing.TB, content []byte, choice byte) (frame []byte) {
	e, err := l.newEncoder(choice, len(content))
	if err == nil {
		defer e.Close()
		frame, err = e.Encode(nil, content[:len(content)/2], clib.Flush)
	}
	if err == nil {
		frame, err = e.Encode(frame, content[len(content)/2:], clib.End)
	}
	if err != nil {
		t.Fatal(err)
	}
	return frame
}

// FuzzDecoderAgainstC gives any bytes to our decoders and to the C libraries'.
// With the top bit of id, which is far slower, each side compresses them for the other.
func FuzzDecoderAgainstC(f *testing.F) {
	addFrames(f)
	for a, l := range libraries {
		for _, choice := range []byte{0x60, 0x03, 0xfe} {
			f.Add(byte(a), l.frameOf(f, text(3, 700), choice), choice)
		}
		for _, choice := range []byte{0x60, 0x0f} {
			f.Add(byte(a)|0x80, text(3, 700), choice)
		}
	}
	f.Fuzz(func(t *testing.T, id byte, src []byte, choice byte) {
		a := compress.Algorithm(id & 3)
		l, ok := libraries[a]
		if !ok || len(src) == 0 {
			return
		}
		if id&0x80 == 0 {
			compareDecodings(t, a, decodeFrame(t, a, src, 1+int(choice)), l.decodeFrame(t, src))
			return
		}
		content := slices.Repeat(src[:min(len(src), 2000)], 2)
		if got := decodeFrame(t, a, l.frameOf(t, content, choice), 1+int(choice)); !got.ended || !bytes.Equal(got.plain, content) {
			t.Fatalf("%d bytes from C come out as %v", len(content), got)
		}
		if got := l.decodeFrame(t, frameOf(t, a, content, 50+10*int(choice))); !got.ended || !bytes.Equal(got.plain, content) {
			t.Fatalf("%d bytes of ours come out of C as %v", len(content), got)
		}
	})
}

// overlookedInC lists damage that liblz4 1.9 and libzstd 1.5 may decode to some
// bytes all the same. No encoder writes it. The reverse has no exception: a frame
// that we accept, C must accept.
var overlookedInC = []string{
	"lz4: corrupt block",                                                              // a match at distance 0
	"zstd: corrupt", "zstd: unexpected EOF", "extra bits on block", "block too small", // bit streams of the wrong length
	"frame size does not match",
	"unexpected block size", // bytes after a count of no sequences
	"b52ffd",                // the magic numbers of zstd before 0.8
}

func compareDecodings(t *testing.T, a compress.Algorithm, ours, inC decoding) {
	switch {
	case errors.Is(ours.err, errTooMuch), errors.Is(ours.err, codec.ErrWindow):
	case !agreeSoFar(ours.plain, inC.plain):
		t.Fatalf("%s yields other bytes\nours: %v\nC: %v", a, ours, inC)
	case !ours.ended && !inC.ended: // Each checks a header or a block at its own time.
	case ours.ended && inC.ended && ours.used == inC.used && len(ours.plain) == len(inC.plain):
	case ours.err != nil && slices.ContainsFunc(overlookedInC, func(cause string) bool { return strings.Contains(ours.err.Error(), cause) }):
	default:
		t.Fatalf("%s\nours: %v\nC: %v", a, ours, inC)
	}
}
