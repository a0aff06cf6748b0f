package pgwire_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

func TestNoStallAfterAFlush(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		near, far := net.Pipe()
		defer near.Close()
		_ = far.SetDeadline(time.Now().Add(patience))
		sender, raw := r.sender(t)
		receiver, _ := r.receiver(t, far, bounds{})
		raw.Writer = near
		for _, size := range []int{1, 200, 5000} {
			message := copyData(prose(1, size))
			for _, buffer := range []int{1, len(message) - 1, len(message), len(message) + 1} {
				written := background(func() error { _, err := sender.Write(message); return err })
				var got []byte
				for p := make([]byte, buffer); len(got) < len(message); {
					n, err := receiver.Read(p)
					must(t, err)
					got = append(got, p[:n]...)
				}
				must(t, written())
				sameBytes(t, got, message)
			}
		}
	})
}

// A stutterer times out before each of its pieces.
type stutterer struct {
	pieces [][]byte
	waited bool
}

func (s *stutterer) Read(p []byte) (int, error) {
	if len(s.pieces) == 0 {
		return 0, io.EOF
	}
	s.waited = !s.waited
	if s.waited {
		return 0, os.ErrDeadlineExceeded
	}
	n := copy(p, s.pieces[0])
	s.pieces[0] = s.pieces[0][n:]
	if len(s.pieces[0]) == 0 {
		s.pieces = s.pieces[1:]
	}
	return n, nil
}

// readThroughTimeouts reads to the end, as pgx would, and counts the timeouts.
func readThroughTimeouts(t *testing.T, r io.Reader) (all []byte, timeouts int) {
	for ; ; timeouts++ {
		p, err := io.ReadAll(r)
		var timeout net.Error
		all = append(all, p...)
		if !errors.As(err, &timeout) || !timeout.Timeout() || timeouts > 10_000 {
			must(t, err)
			return all, timeouts
		}
	}
}

func TestATimeoutAtEveryByteLosesNothing(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		stream := r.sent(t, r.sample()...)
		for _, piece := range []int{1, 2, 7} {
			pieces := slices.Collect(slices.Chunk(stream, piece))
			conn, _ := r.receiver(t, &stutterer{pieces: slices.Clone(pieces)}, bounds{})
			got, timeouts := readThroughTimeouts(t, conn)
			sameBytes(t, got, slices.Concat(r.sample()...))
			if timeouts != len(pieces) {
				t.Errorf("%d timeouts of %d reach the user", timeouts, len(pieces))
			}
			must(t, conn.Close())
		}
	})
}

func TestATimeoutDuringStartupLosesNothing(t *testing.T) {
	bytewise := func(p []byte) *tape { return newTape(&stutterer{pieces: slices.Collect(slices.Chunk(p, 1))}) }
	eachRoute(t, func(t *testing.T, r route) {
		server := pgwire.Server(bytewise(r.offerPacket(t)), unbuffered())
		defer server.Close()
		got, _ := readThroughTimeouts(t, server)
		sameBytes(t, got, hello)

		client := pgwire.Client(bytewise(append(versionReply(v30, "_pq_.pgpress_x"), r.acceptance(t)...)), &pgwire.ClientConfig{Offer: r.offer})
		send(t, client, hello)
		got, _ = readThroughTimeouts(t, client)
		sameBytes(t, got, r.acceptance(t))
	}, toClient)
}

func TestTruncationIsNoCleanEnd(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		stream := r.sent(t, r.sample()...)
		plain := slices.Concat(r.sample()...)
		between := map[int]bool{0: true}
		for _, _, rest, ok := wire.Cut(stream); ok; _, _, rest, ok = wire.Cut(rest) {
			between[len(stream)-len(rest)] = true
		}
		for at := range len(stream) + 1 {
			got := r.read(t, bytes.NewReader(stream[:at]), 1<<16)
			if !bytes.HasPrefix(plain, got.plain) || (got.err == nil) != between[at] || errors.Is(got.err, pgwire.ErrProtocol) {
				t.Fatalf("%d bytes of %d read as %v", at, len(stream), got)
			}
		}
		for _, script := range []string{"mda row|c3|w", "mda row|c7|w", "mda row|c|w3", "mdone|c|w|md" + strings.Repeat("x", 99) + "|c|w5"} {
			if got := r.read(t, bytes.NewReader(forge(t, r, script)), 1<<16); !errors.Is(got.err, io.ErrUnexpectedEOF) {
				t.Errorf("the whole wrappers of %q read as %v", script, got)
			}
		}
	})
}

// A hesitater returns nothing, and no error, on every other Read.
type hesitater struct {
	io.Reader
	hesitated bool
}

func (h *hesitater) Read(p []byte) (int, error) {
	h.hesitated = !h.hesitated
	if h.hesitated {
		return 0, nil
	}
	return h.Reader.Read(p)
}

func TestOddReaders(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		stream := r.sent(t, r.sample()...)
		plain := slices.Concat(r.sample()...)
		for name, odd := range map[string]func(io.Reader) io.Reader{
			"one byte": iotest.OneByteReader, "half": iotest.HalfReader, "EOF with the data": iotest.DataErrReader,
			"empty reads": func(src io.Reader) io.Reader { return &hesitater{Reader: iotest.HalfReader(src)} },
		} {
			conn, raw := r.receiver(t, nil, bounds{})
			raw.Reader = odd(bytes.NewReader(stream))
			if err := iotest.TestReader(conn, plain); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			must(t, conn.Close())
		}
		conn, raw := r.receiver(t, nil, bounds{})
		raw.Reader = inPieces(stream, 0)
		if err := readSome(conn)(); !errors.Is(err, io.ErrNoProgress) {
			t.Errorf("a source that never returns anything gives %v", err)
		}
	})
}
