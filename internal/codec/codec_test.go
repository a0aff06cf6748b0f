package codec_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
)

func TestDrain(t *testing.T) {
	e := codec.Encoder{Method: compress.Method{Algorithm: compress.Zstd}}
	src := text(1, 300_000)
	blocks, _ := e.Append(nil, src)
	for name, c := range map[string]struct {
		blocks  []byte
		limit   int
		refused bool
	}{
		"whole blocks":    {blocks, len(src), false},
		"above the limit": {blocks, len(src) - 1, true},
		"a cut block":     {blocks[:len(blocks)-1], len(src), true},
		"a last block":    {e.End(slices.Clone(blocks)), len(src), true},
	} {
		var got []byte
		d := codec.Decoder{Algorithm: compress.Zstd}
		err := d.Drain(c.blocks, c.limit, func(plain []byte) { got = append(got, plain...) })
		if (err != nil) != c.refused || len(got) > c.limit || err == nil && !bytes.Equal(got, src) {
			t.Errorf("%s: %d bytes, %v", name, len(got), err)
		}
	}
}

func text(seed uint64, size int) []byte {
	r := rand.New(rand.NewPCG(seed, 0))
	var p []byte
	for len(p) < size {
		p = fmt.Appendf(p, "%d\tuser%d@example.com\t%s\n", len(p), r.IntN(900), []string{"new", "paid", "shipped"}[r.IntN(3)])
	}
	return p[:size]
}

func noise(size int) []byte {
	p := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(p)
	return p
}

// feed gives the decoder src in pieces of the given size.
func feed(d *codec.Decoder, src []byte, piece int) (out []byte, frames int, err error) {
	for p := range slices.Chunk(src, piece) {
		for {
			plain, n, err := d.Decode(p)
			out = append(out, plain...)
			p = p[n:]
			if errors.Is(err, io.EOF) {
				frames++
				continue
			}
			if err != nil {
				return out, frames, err
			}
			if len(plain) == 0 {
				break
			}
		}
	}
	return out, frames, nil
}

func encode(t *testing.T, e *codec.Encoder, src []byte) []byte {
	t.Helper()
	out, err := e.Append(nil, src)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func eachAlgorithm(t *testing.T, test func(*testing.T, compress.Algorithm)) {
	for _, a := range compress.Algorithms() {
		t.Run(a.String(), func(t *testing.T) { test(t, a) })
	}
}

func TestEveryAppendIsDecodableAtOnce(t *testing.T) {
	parts := [][]byte{text(1, 1), text(1, 300), noise(70_000), text(2, 5000), text(3, 300_000), noise(100), text(1, 300), text(1, 9000)}
	eachAlgorithm(t, func(t *testing.T, a compress.Algorithm) {
		for _, piece := range []int{1, 7, 1 << 20} {
			e := codec.Encoder{Method: compress.Method{Algorithm: a}}
			d := codec.Decoder{Algorithm: a}
			for _, d.Scratch = range [][]byte{nil, make([]byte, 100), make([]byte, 128<<10)} {
				for i, part := range parts {
					if got, _, err := feed(&d, encode(t, &e, part), piece); err != nil || !bytes.Equal(got, part) {
						t.Fatalf("part %d in pieces of %d: %d of %d bytes, %v", i, piece, len(got), len(part), err)
					}
				}
				if got, frames, err := feed(&d, e.End(nil), piece); err != nil || frames != 1 || len(got) > 0 || d.InFrame() {
					t.Fatalf("the end gives %d bytes, %d frames, %v", len(got), frames, err)
				}
			}
		}
	})
}

func TestHistoryLastsForOneFrame(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, a compress.Algorithm) {
		e := codec.Encoder{Method: compress.Method{Algorithm: a}}
		row := noise(1000)
		first := encode(t, &e, row)
		again := encode(t, &e, row)
		e.End(nil)
		if fresh := encode(t, &e, row); len(again) > 100 || !bytes.Equal(first, fresh) {
			t.Errorf("%d bytes, then %d, then %d in a new frame", len(first), len(again), len(fresh))
		}
	})
}

func TestNothingInNothingOut(t *testing.T) {
	e := codec.Encoder{Method: compress.Method{Algorithm: compress.Zstd}}
	if out := e.End(encode(t, &e, nil)); len(out) > 0 {
		t.Errorf("got %x", out)
	}
}

func TestLevelsChangeTheOutput(t *testing.T) {
	src := text(1, 200_000)
	for a, levels := range map[compress.Algorithm][]int{compress.Zstd: {-1, 3, 4, 7, 10, 18}, compress.LZ4: {0, 3, 12}, compress.Gzip: {1, 6, 9}} {
		var sizes []int
		for _, level := range levels {
			e := codec.Encoder{Method: compress.Method{Algorithm: a, Level: level}, MaxWindow: 1 << 20}
			out := e.End(encode(t, &e, src))
			if got, _, err := feed(&codec.Decoder{Algorithm: a}, out, len(out)); err != nil || !bytes.Equal(got, src) {
				t.Fatalf("%s:%d does not round-trip: %v", a, level, err)
			}
			sizes = append(sizes, len(out))
		}
		if len(slices.Compact(slices.Clone(sizes))) != len(levels) || sizes[len(sizes)-1] != slices.Min(sizes) {
			t.Errorf("%s at levels %v gives %v bytes", a, levels, sizes)
		}
	}
}

func TestWindowsAreBounded(t *testing.T) {
	long := compress.Method{Algorithm: compress.Zstd, Long: true}
	for _, c := range []struct {
		sender, receiver int
		refused          bool
	}{{1 << 20, 1 << 20, false}, {3 << 20, 2 << 20, false}, {2 << 20, 1 << 20, true}, {16 << 20, 0, true}} {
		e := codec.Encoder{Method: long, MaxWindow: c.sender}
		_, _, err := feed(&codec.Decoder{Algorithm: compress.Zstd, MaxWindow: c.receiver}, encode(t, &e, text(1, 100)), 1)
		if errors.Is(err, codec.ErrWindow) != c.refused || err != nil && !c.refused {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestZstdBlocksThatYieldNothing(t *testing.T) {
	const header, rawX, end = "\x28\xb5\x2f\xfd\x00\x30", "\x08\x00\x00x", "\x01\x00\x00"
	for name, block := range map[string]string{
		"raw": "\x00\x00\x00", "run": "\x02\x00\x00y",
		"raw literals": "\x14\x00\x00\x00\x00", "long raw literals": "\x24\x00\x00\x0c\x00\x00\x00",
		"run literals": "\x1c\x00\x00\x01y\x00",
	} {
		got, frames, err := feed(&codec.Decoder{Algorithm: compress.Zstd}, []byte(header+block+rawX+block+end), 1)
		if string(got) != "x" || frames != 1 || err != nil {
			t.Errorf("%s: %q, %d frames, %v", name, got, frames, err)
		}
	}
}
