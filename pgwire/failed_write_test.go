package pgwire_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/pgpress/pgpress/pgwire"
)

var errBroken = errors.New("the link broke")

// A breaker writes half of one Write and fails it. It would take later ones.
type breaker struct {
	left  int // Writes before that one
	after int // Writes since
}

func (b *breaker) Write(p []byte) (int, error) {
	b.left--
	if b.left == -1 {
		return len(p) / 2, errBroken
	}
	if b.left < -1 {
		b.after++
	}
	return len(p), nil
}

func TestNothingFollowsAFailedWrite(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		writes := append(r.sample(), copyData(noise(0, 140_000)), r.boundary())
		for turn := 0; ; turn++ {
			conn, raw := r.sender(t)
			link := &breaker{left: turn}
			raw.Writer = link
			for _, p := range writes {
				if _, err := conn.Write(p); errors.Is(err, errBroken) != (link.left < 0) {
					t.Fatalf("write %d breaks, and with %d to go Write gives %v", turn, link.left, err)
				}
			}
			_ = conn.Close()
			if link.after > 0 {
				t.Fatalf("%d writes follow the failure of write %d", link.after, turn)
			}
			if link.left >= 0 {
				return
			}
		}
	})
}

func TestNothingFollowsAFailedWriteOfTheStack(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		for turn := 0; ; turn++ {
			link := &breaker{left: turn}
			w := pgwire.NewCompressWriter(pgwire.NewSocketWriter(link), agree(t, m))
			put := func(typ byte, body []byte) func() error { return func() error { return w.PutMessage(typ, body) } }
			for i, call := range []func() error{
				put('Z', []byte("I")), w.Flush, put('D', prose(0, 500)), w.Flush, put('D', noise(0, 140_000)),
				w.EndFrame, put('D', []byte("x")), put('Z', []byte("I")), w.Flush,
			} {
				if err := call(); errors.Is(err, errBroken) != (link.left < 0) || link.after > 0 {
					t.Fatalf("write %d breaks; call %d gives %v, after %d more writes", turn, i, err, link.after)
				}
			}
			_ = w.Close()
			if link.left >= 0 {
				return
			}
		}
	})
}

func TestAFailedWriteIsFinal(t *testing.T) {
	_, server := connect(t, dataMode, nil)
	must(t, server.SetWriteDeadline(time.Now()))
	n, first := server.Write(ready)
	must(t, server.SetWriteDeadline(time.Time{}))
	if _, second := server.Write(ready); n != 0 || !errors.Is(first, os.ErrDeadlineExceeded) || !errors.Is(second, first) {
		t.Errorf("got %d and %v, then %v", n, first, second)
	}
}
