package pgwire_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

const (
	setMethod         = "protocol_backend_compression"
	setThreshold      = setMethod + "_threshold"
	setNumberMessages = setMethod + "_number_messages"
	setFraming        = setMethod + "_transaction_frame"

	// patience is how long a test waits for what must come.
	patience = 30 * time.Second
)

// A failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func sameBytes(t failer, got, want []byte) {
	t.Helper()
	if bytes.Equal(got, want) {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	t.Fatalf("got %d bytes, want %d; from byte %d: %.40q against %.40q", len(got), len(want), at, got[at:], want[at:])
}

func msg(typ byte, body string) []byte { return wire.Append(nil, typ, []byte(body)) }

var (
	ready    = msg('Z', "I")
	greeting = append(msg('R', "\x00\x00\x00\x00"), ready...)
	hello    = startupPacket(pgproto3.ProtocolVersion30, "user", "u")
)

func startupPacket(version uint32, pairs ...string) []byte {
	m := startup.Message{Version: version}
	for i := 0; i < len(pairs); i += 2 {
		m.Parameters = append(m.Parameters, startup.Parameter{Name: pairs[i], Value: pairs[i+1]})
	}
	return m.Packet()
}

// prose returns bytes that compress about as well as rows do.
func prose(seed uint64, size int) []byte {
	r := rand.New(rand.NewPCG(seed, 1))
	p := make([]byte, 0, size+64)
	for len(p) < size {
		p = fmt.Appendf(p, "%d\tuser%d@example.com\tshipped\n", len(p), r.IntN(5000))
	}
	return p[:size]
}

func noise(seed byte, size int) []byte {
	p := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(p)
	return p
}

// A playback is a connection that reads from one thing and writes to another.
type playback struct {
	net.Conn
	io.Reader
	io.Writer
}

func (p playback) Read(b []byte) (int, error)     { return p.Reader.Read(b) }
func (p playback) Write(b []byte) (int, error)    { return p.Writer.Write(b) }
func (playback) Close() error                     { return nil }
func (playback) SetWriteDeadline(time.Time) error { return nil }
func (playback) RemoteAddr() net.Addr             { return &net.TCPAddr{} }

// clientOf returns a client that has read a greeting, and goes on with src.
func clientOf(t failer, m mode, greeting []byte, src io.Reader, sent io.Writer) *pgwire.Conn {
	t.Helper()
	c := pgwire.Client(playback{Reader: io.MultiReader(bytes.NewReader(greeting), src), Writer: sent}, &pgwire.ClientConfig{Offer: m.offer})
	send(t, c, hello)
	receive(t, c, len(greeting))
	return c
}

func send(t failer, w io.Writer, parts ...[]byte) {
	t.Helper()
	_, err := w.Write(bytes.Join(parts, nil))
	must(t, err)
}

func receive(t failer, r io.Reader, n int) []byte {
	t.Helper()
	p := make([]byte, n)
	_, err := io.ReadFull(r, p)
	must(t, err)
	return p
}

func expect(t failer, r io.Reader, parts ...[]byte) {
	t.Helper()
	want := bytes.Join(parts, nil)
	sameBytes(t, receive(t, r, len(want)), want)
}

// socketPair returns the two ends of a TCP connection on loopback.
func socketPair(t testing.TB) (client, server net.Conn) {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer ln.Close()
	client, err = net.Dial("tcp", ln.Addr().String())
	must(t, err)
	server, err = ln.Accept()
	must(t, err)
	for _, c := range []net.Conn{client, server} {
		_ = c.SetDeadline(time.Now().Add(patience))
		t.Cleanup(func() { _ = c.Close() })
	}
	return client, server
}

// connect returns both wrappers over a socket, past the first ReadyForQuery.
func connect(t testing.TB, m mode, cfg *pgwire.Config) (client, server *pgwire.Conn) {
	t.Helper()
	near, far := socketPair(t)
	client = pgwire.Client(near, &pgwire.ClientConfig{Offer: m.offer})
	server = pgwire.Server(far, cfg)
	t.Cleanup(func() {
		_ = client.Close()
		_ = server.Close()
	})
	logIn(t, client, server)
	return client, server
}

func logIn(t failer, client, server *pgwire.Conn) {
	send(t, client, hello)
	expect(t, server, hello)
	send(t, server, greeting)
	skipGreeting(t, client)
}

func skipGreeting(t failer, client io.Reader) {
	for backend := pgproto3.NewFrontend(client, nil); ; {
		m, err := backend.Receive()
		must(t, err)
		if _, ok := m.(*pgproto3.ReadyForQuery); ok {
			return
		}
	}
}

// fatal reads r to its end, and returns the error that is its last message.
func fatal(t failer, r io.Reader) *pgproto3.ErrorResponse {
	t.Helper()
	all, err := io.ReadAll(r)
	must(t, err)
	e := new(pgproto3.ErrorResponse)
	for typ, body, rest, ok := wire.Cut(all); ok; typ, body, rest, ok = wire.Cut(rest) {
		if typ == 'E' && len(rest) == 0 {
			must(t, e.Decode(body))
		}
	}
	if e.Severity != "FATAL" {
		t.Fatalf("%.200q does not end in FATAL", all)
	}
	return e
}

func copyData(body []byte) []byte { return wire.Append(nil, 'd', body) }

func unbuffered() *pgwire.Config { return &pgwire.Config{Settings: permissive(), Linger: -1} }

// serve returns a bare client socket and the wrapped server at its other end.
func serve(t *testing.T, cfg *pgwire.Config) (net.Conn, *pgwire.Conn) {
	client, far := socketPair(t)
	server := pgwire.Server(far, cfg)
	t.Cleanup(func() {
		_ = client.Close()
		_ = server.Close()
	})
	return client, server
}

// background runs f now, and returns a function that waits for its error.
func background(f func() error) func() error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	return func() error { return <-done }
}

func readSome(r io.Reader) func() error {
	return func() error {
		_, err := r.Read(make([]byte, 1000))
		return err
	}
}

// inBubble runs a test on a false clock.
func inBubble(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // The pools' timers must not die with the bubble.
		test(t)
	})
}

// servePipe is serve without a socket, and so without buffers.
func servePipe(t *testing.T, cfg *pgwire.Config) (net.Conn, *pgwire.Conn) {
	client, far := net.Pipe()
	server := pgwire.Server(far, cfg)
	t.Cleanup(func() {
		_ = client.Close()
		_ = server.Close()
	})
	return client, server
}
