package pgwire_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/pgwire"
)

func TestCallersBuffersAreNotKept(t *testing.T) {
	scribble := func(p []byte) { copy(p, bytes.Repeat([]byte{'!'}, len(p))) }
	eachRoute(t, func(t *testing.T, r route) {
		receiver, sender := connect(t, r.mode, &pgwire.Config{Settings: permissive()}) // Rows leave from a timer.
		if r.toServer {
			receiver, sender = sender, receiver
		}
		want := slices.Concat(slices.Concat(r.sample()...), copyData(prose(0, 70_000)), copyData([]byte("held")), copyData(prose(0, 9000)))
		written := background(func() error {
			for p := range slices.Chunk(bytes.Clone(want), 701) {
				if _, err := sender.Write(p); err != nil {
					return err
				}
				scribble(p)
			}
			return nil
		})
		for p := range slices.Chunk(want, 997) {
			got := receive(t, receiver, len(p))
			sameBytes(t, got, p)
			scribble(got)
		}
		must(t, written())
	})
	eachMode(t, func(t *testing.T, m mode) {
		s := newSender(t, m)
		for _, size := range []int{20, 20, 500, 200_000} {
			body := prose(0, size)
			s.put('D', body)
			scribble(body)
		}
		s.verify(m, s.take())
	})
}

const secret = "SECRET"

// fillPools leaves the secret in the buffers, and in the route's codecs.
func (r route) fillPools(t *testing.T) {
	var buffers []*pool.Buffer
	for size := 2 << 10; size <= 512<<10; size *= 2 {
		for range 2 {
			b := new(pool.Buffer)
			b.Grow(size)
			b.B = append(b.B, bytes.Repeat([]byte(secret), cap(b.B)/len(secret))...)
			buffers = append(buffers, b)
		}
	}
	for _, b := range buffers {
		b.Release()
	}
	r.passes(t, copyData(bytes.Repeat([]byte(secret), 12_000)))
}

// backReference returns a block that repeats the 600 bytes before it.
func backReference(t *testing.T, a compress.Algorithm) string {
	encoder := codec.Encoder{Method: compress.Method{Algorithm: a}, MaxWindow: 64 << 10}
	defer encoder.End(nil)
	_, err := encoder.Append(nil, noise(0, 600))
	must(t, err)
	block, err := encoder.Append(nil, noise(0, 600))
	must(t, err)
	if len(block) > 100 || bytes.Contains(block, []byte("|")) {
		t.Fatalf("the block is %q", block)
	}
	return string(block)
}

func TestOldMemoryStaysHidden(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		reach := "i" + header('d', 600) + "|c|b" + backReference(t, r.algorithm()) + "|w"
		earlierFrame := "md" + strings.Repeat("x", 700) + "|c|e|w|B|"
		for script, want := range map[string]error{
			reach:                                 pgwire.ErrProtocol,
			earlierFrame + reach:                  pgwire.ErrProtocol,
			"i" + header('d', 60_000) + "x|c|w":   io.ErrUnexpectedEOF,
			"r" + header('d', 60_000) + "x":       io.ErrUnexpectedEOF,
			"i" + header('d', 60_000) + "x|c|e|w": nil, // either
		} {
			r.fillPools(t)
			got := r.read(t, bytes.NewReader(forge(t, r, script)), 1<<16)
			if got.err == nil || want != nil && !errors.Is(got.err, want) || bytes.Contains(got.plain, []byte(secret[:3])) {
				t.Errorf("%.60q reads as %v", script, got)
			}
		}
	}, inStream)
	eachRoute(t, func(t *testing.T, r route) {
		const zstdRecord = "pz\x01"
		earlierReply := string(r.sent(t, copyData(bytes.Repeat([]byte(secret), 200)), r.boundary()))
		reach := zstdRecord + zstdHeader + zstdRaw(header('d', 600)) + backReference(t, compress.Zstd)
		r.fillPools(t)
		stream := append([]byte(earlierReply), forge(t, r, reach)...)
		if got := r.read(t, bytes.NewReader(stream), 1<<16); !errors.Is(got.err, pgwire.ErrProtocol) {
			t.Errorf("a match that reaches before its frame reads as %v", got)
		}
	}, inRecords, rowsOnly)
}

func TestASendersOutputOwesNothingToEarlierConnections(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		guess := copyData([]byte(strings.Repeat(secret, 40)))
		r.passes(t, copyData(prose(0, 70_000)))
		before := r.sent(t, guess, guess)
		r.fillPools(t)
		sameBytes(t, r.sent(t, guess, guess), before)
	})
}
