package inflate

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
)

// inflate feeds src in pieces. It stops early if the output exceeds a megabyte.
func inflate(src []byte, piece int) (out []byte, err error) {
	var s Stream
	defer s.Reset()
	for len(out) <= 1<<20 {
		plain, n, err := s.Next(src[:min(piece, len(src))])
		out = append(out, plain...)
		src = src[n:]
		if err != nil && (!errors.Is(err, ErrStarved) || len(src) == 0) {
			return out, err
		}
	}
	return out, ErrStarved
}

func deflated(level, size int) []byte {
	var out bytes.Buffer
	w, _ := flate.NewWriter(&out, level)
	r := rand.New(rand.NewPCG(1, 2))
	for written := 0; written < size; {
		n, _ := fmt.Fprintf(w, "%d %x %s\n", written, r.Uint64()>>r.IntN(64), bytes.Repeat([]byte("ab"), r.IntN(20)*r.IntN(20)))
		written += n
		if r.IntN(300) == 0 {
			_ = w.Flush()
		}
	}
	_ = w.Close()
	return out.Bytes()
}

func agreesWithTheStandardLibrary(t *testing.T, src []byte, piece uint16) {
	got, err := inflate(src, int(piece)+1)
	want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(src)), 2<<20))
	if len(want) > 1<<20 {
		t.Skip("too much output")
	}
	if ended := errors.Is(err, io.EOF); ended != (wantErr == nil) || ended && !bytes.Equal(got, want) {
		t.Fatalf("got %d bytes and %v, want %d and %v", len(got), err, len(want), wantErr)
	}
}

func TestEveryKindOfBlockCutAnywhere(t *testing.T) {
	for _, level := range []int{flate.HuffmanOnly, flate.NoCompression, flate.BestSpeed, flate.BestCompression} {
		for _, piece := range []uint16{0, 6, 65535} {
			agreesWithTheStandardLibrary(t, deflated(level, 400_000), piece)
		}
	}
}

func FuzzInflate(f *testing.F) {
	for level := flate.HuffmanOnly; level <= 1; level++ {
		f.Add(deflated(level, 1), uint16(0))
		f.Add(deflated(level, 1500), uint16(3))
	}
	f.Fuzz(agreesWithTheStandardLibrary)
}
