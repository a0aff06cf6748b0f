package pgwire_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

// mostInFlight bounds what either end may have taken and not passed on.
const mostInFlight = 512 << 10

// lingeringSender is sender, except that a server holds rows for as long as it can.
func (r route) lingeringSender(t *testing.T) (*pgwire.Conn, *tape) {
	if r.toServer {
		return r.sender(t)
	}
	raw := newTape(bytes.NewReader(r.offerPacket(t)))
	server := pgwire.Server(raw, &pgwire.Config{Settings: permissive(), Linger: time.Hour})
	expect(t, server, hello)
	send(t, server, greeting)
	return server, raw
}

func TestAStalledReaderStopsTheSender(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		inBubble(t, func(t *testing.T) {
			sender, raw := r.lingeringSender(t)
			defer sender.Close()
			near, far := net.Pipe()
			defer far.Close()
			raw.Writer = near
			_ = near.SetWriteDeadline(time.Now().Add(time.Second))
			taken, err := io.Copy(sender, repeater(msg('d', string(make([]byte, 1000))), 2*mostInFlight))
			if taken > mostInFlight || !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("the sender takes %d bytes, and then gives %v", taken, err)
			}
		})
	})
}

func TestAReceiverDoesNotRunAheadOfItsUser(t *testing.T) {
	large := msg('d', string(noise(0, 2*mostInFlight)))
	eachRoute(t, func(t *testing.T, r route) {
		src := bytes.NewReader(r.sent(t, large))
		conn, _ := r.receiver(t, src, bounds{})
		defer conn.Close()
		expect(t, conn, large[:10])
		if ahead := src.Size() - int64(src.Len()); ahead > mostInFlight {
			t.Errorf("for 10 bytes it has read %d", ahead)
		}
	})
}

// A chatterer is a client that reads a little at a time, and writes before each
// read. Its writes may fail, as libpq's may.
type chatterer struct{ net.Conn }

func (c chatterer) Read(p []byte) (int, error) {
	_, _ = c.Write(msg('H', ""))
	return c.Conn.Read(p[:min(len(p), 4096)])
}

// connectTLS is connect with TLS beneath the compression.
func connectTLS(t *testing.T, m mode) (client, server *pgwire.Conn) {
	certificate := pgtest.SelfSigned(t)
	cfg := unbuffered()
	trust := certificate.ClientConfig()
	cfg.TLS = certificate.ServerConfig()
	trust.ServerName = "localhost"
	raw, server := serve(t, cfg)
	started := background(readSome(server))
	secured, err := startup.RequestTLS(context.Background(), raw, trust)
	must(t, err)
	client = pgwire.Client(secured, &pgwire.ClientConfig{Offer: m.offer})
	send(t, client, hello)
	must(t, started())
	send(t, server, greeting)
	expect(t, client, m.acceptance(t))
	return client, server
}

var lastWord = msg('E', "SFATAL\x00C57P01\x00Mgoodbye\x00\x00")

func TestALastErrorOnTheStackReachesAClientThatIsStillSending(t *testing.T) {
	row := noise(0, 400_000)
	near, far := socketPair(t)
	client := pgwire.Client(near, nil)
	defer client.Close()
	send(t, client, hello)
	stack, err := pgwire.Accept(far, unbuffered())
	must(t, err)
	finished := background(func() error {
		out := stack.Writer
		return errors.Join(out.Send(&pgproto3.AuthenticationOk{}), out.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'}),
			out.PutMessage('D', row), out.PutMessage('E', lastWord[wire.HeaderSize:]), out.Flush(), stack.Close())
	})
	fatal(t, chatterer{client})
	must(t, finished())
}

// Closing a socket with unread input resets it, and drops what it has yet to send.
func TestALastErrorReachesAClientThatIsStillSending(t *testing.T) {
	rows := msg('D', string(noise(0, 400_000)))
	for name, finish := range map[string]func(server *pgwire.Conn) error{
		"Close": func(server *pgwire.Conn) error {
			_, err := server.Write(lastWord)
			return errors.Join(err, server.Close())
		},
		"CloseWrite and Close": func(server *pgwire.Conn) error {
			_, err := server.Write(lastWord)
			return errors.Join(err, server.CloseWrite(), server.Close())
		},
		"a refusal": func(server *pgwire.Conn) error {
			if err := readSome(server)(); !errors.Is(err, pgwire.ErrProtocol) {
				return errors.Join(errors.New("no refusal"), err)
			}
			return nil
		},
	} {
		try := func(t *testing.T, client, server *pgwire.Conn) {
			send(t, client, []byte("z\x00\x00\x00\x04"))
			finished := background(func() error {
				_, err := server.Write(rows)
				return errors.Join(err, finish(server))
			})
			expect(t, chatterer{client}, rows)
			fatal(t, chatterer{client})
			must(t, finished())
		}
		t.Run(name, func(t *testing.T) {
			eachMode(t, func(t *testing.T, m mode) {
				client, server := connect(t, m, unbuffered())
				try(t, client, server)
			})
			t.Run("TLS", func(t *testing.T) {
				client, server := connectTLS(t, dataMode)
				try(t, client, server)
			})
		})
	}
}

func TestAHalfClosedClientGetsItsReply(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		client, server := connect(t, m, unbuffered())
		request := slices.Concat(msg('d', string(prose(0, 3000))), msg('c', ""))
		send(t, client, request)
		must(t, client.CloseWrite())
		got, err := io.ReadAll(server)
		must(t, err)
		sameBytes(t, got, request)
		send(t, server, row, ready)
		must(t, server.Close())
		got, err = io.ReadAll(client)
		must(t, err)
		sameBytes(t, got, slices.Concat(row, ready))
	})
}

// pgx reads while it writes, and neither may wait for the other.
func TestBothDirectionsRunAtOnce(t *testing.T) {
	data := msg('d', string(noise(0, 300_000)))
	eachRoute(t, func(t *testing.T, r route) {
		near, far := net.Pipe()
		client := pgwire.Client(near, &pgwire.ClientConfig{Offer: r.offer})
		server := pgwire.Server(far, unbuffered())
		defer server.Close()
		defer client.Close()
		_ = near.SetDeadline(time.Now().Add(patience))
		_ = far.SetDeadline(time.Now().Add(patience))
		echoed := background(func() error {
			_, err := io.ReadFull(server, make([]byte, len(hello)))
			if err == nil {
				_, err = io.CopyN(server, io.MultiReader(bytes.NewReader(greeting), server), int64(len(greeting)+len(data)))
			}
			return err
		})
		send(t, client, hello)
		expect(t, client, r.acceptance(t))
		written := background(func() error { _, err := client.Write(data); return err })
		expect(t, client, data)
		must(t, errors.Join(written(), echoed()))
	}, toClient)
}
