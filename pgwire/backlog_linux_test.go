package pgwire_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

// A backlogRoute logs in over a pair of sockets, and returns what sends plain messages from far to near.
type backlogRoute func(t *testing.T, m mode, near, far net.Conn) io.Writer

// A client that cancels must still read all that the server has written.
func TestASenderDoesNotRunFarAheadOfAStalledPeer(t *testing.T) {
	for name, route := range map[string]backlogRoute{
		"Conn": overConn, "direct TLS": overDirectTLS, "Stack": overStack, "own Comm": overOwnComm, "pgxpress": overPgxpress,
	} {
		for _, m := range []mode{dataMode, defaultMode} {
			t.Run(name+"/"+m.name, func(t *testing.T) {
				t.Parallel()
				near, far := socketPair(t)
				must(t, near.(*net.TCPConn).SetReadBuffer(32<<10)) // which the system doubles
				sender := route(t, m, near, far)
				// Without a limit the socket takes 4 MB, which stand for 200 MB and more.
				const most = 16 << 20
				random := rand.New(rand.NewPCG(1, 2))
				for ahead := 0; ; {
					rows := paddedRows(random)
					must(t, far.SetWriteDeadline(time.Now().Add(300*time.Millisecond)))
					_, err := sender.Write(rows)
					if errors.Is(err, os.ErrDeadlineExceeded) {
						t.Logf("%.1f MB ahead", float64(ahead)/1e6)
						return
					}
					must(t, err)
					if ahead += len(rows); ahead > most {
						t.Fatalf("the sender is more than %d bytes ahead", most)
					}
				}
			})
		}
	}
}

// paddedRows returns a CopyData message that every format shrinks about fifty times.
func paddedRows(random *rand.Rand) []byte {
	var lines []byte
	for range 32 {
		lines = fmt.Appendf(lines, "%d\t%d\t%1000s\n", random.Int64(), random.Int64(), "")
	}
	return append(wire.AppendHeader(nil, wire.CopyData, len(lines)), lines...)
}

func overConn(t *testing.T, m mode, near, far net.Conn) io.Writer {
	send(t, near, m.offerPacket(t))
	server := pgwire.Server(far, unbuffered())
	expect(t, server, hello)
	send(t, server, greeting)
	return server
}

func overDirectTLS(t *testing.T, m mode, near, far net.Conn) io.Writer {
	certificate := pgtest.SelfSigned(t)
	trust := certificate.ClientConfig()
	trust.ServerName = "localhost"
	trust.NextProtos = []string{"postgresql"}
	offer := m.offerPacket(t)
	go func() { _, _ = tls.Client(near, trust).Write(offer) }()
	server := pgwire.Server(far, &pgwire.Config{Settings: permissive(), Linger: -1, TLS: certificate.ServerConfig()})
	expect(t, server, hello)
	send(t, server, greeting)
	return server
}

func overStack(t *testing.T, m mode, near, far net.Conn) io.Writer {
	send(t, near, m.offerPacket(t))
	stack, err := pgwire.Accept(far, nil)
	must(t, err)
	send(t, messageWriter{stack.Writer}, greeting)
	return messageWriter{stack.Writer}
}

func overOwnComm(t *testing.T, m mode, _, far net.Conn) io.Writer {
	type ownComm struct{ pgwire.Comm }
	out := pgwire.NewCompressWriter(ownComm{pgwire.NewSocketWriter(far)}, agree(t, m))
	pgwire.NewReader(far).Pair(out)
	send(t, messageWriter{out}, greeting)
	return messageWriter{out}
}

// In overPgxpress the sender is the client, as in COPY FROM.
func overPgxpress(t *testing.T, m mode, near, far net.Conn) io.Writer {
	server := pgwire.Server(near, unbuffered())
	go func() {
		if _, err := pgwire.ReadStartup(server); err == nil {
			_, _ = server.Write(greeting)
		}
	}()
	cfg, err := pgconn.ParseConfig("host=127.0.0.1 sslmode=disable")
	must(t, err)
	cfg.DialFunc = func(context.Context, string, string) (net.Conn, error) { return far, nil }
	must(t, pgxpress.ConfigureWith(cfg, &pgwire.ClientConfig{Offer: m.offer}))
	conn, err := pgconn.ConnectConfig(t.Context(), cfg)
	must(t, err)
	return copyDataWriter{conn.Frontend()}
}

type copyDataWriter struct{ *pgproto3.Frontend }

func (w copyDataWriter) Write(p []byte) (int, error) {
	return len(p), w.SendUnbufferedEncodedCopyData(p)
}

// A messageWriter gives whole messages to a Comm.
type messageWriter struct{ pgwire.Comm }

func (w messageWriter) Write(p []byte) (int, error) {
	for typ, body, rest, ok := wire.Cut(p); ok; typ, body, rest, ok = wire.Cut(rest) {
		if err := w.PutMessage(typ, body); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
