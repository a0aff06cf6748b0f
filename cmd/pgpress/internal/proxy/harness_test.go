package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
)

// patience only keeps a broken test from hanging.
const patience = 30 * time.Second

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func listenOnLoopback(t testing.TB) net.Listener {
	ln := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = ln.Close() })
	return ln
}

// closedAddress is a loopback port on which nothing listens any more.
func closedAddress(t *testing.T) string {
	ln := listenOnLoopback(t)
	defer ln.Close()
	return ln.Addr().String()
}

// A rig is a running Proxy.
type rig struct {
	*Proxy
	addr string
	logs *observer.ObservedLogs
}

func start(t testing.TB, upstream string, cfg Config) *rig {
	return startOn(t, listenOnLoopback(t), upstream, cfg)
}

func startOn(t testing.TB, ln net.Listener, upstream string, cfg Config) *rig {
	core, logs := observer.New(zap.DebugLevel)
	cfg.Upstream = must(ParseUpstream(upstream))
	cfg.Logger = zap.New(core)
	cfg.Settings = guc.Default()
	r := &rig{Proxy: New(cfg), addr: ln.Addr().String(), logs: logs}
	stopped := make(chan error)
	go func() { stopped <- r.Serve(ln) }()
	t.Cleanup(func() {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		_ = r.Shutdown(ctx)
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return r
}

// startPair returns connect and serve, the latter in front of the upstream.
func startPair(t testing.TB, upstream string, connect Config) (near, far *rig) {
	far = start(t, upstream, Config{AllowTrust: true})
	connect.Role = Connect
	return start(t, far.addr+"?sslmode=disable", connect), far
}

// line waits for a connection to end in the given way, and returns its log fields.
func (r *rig) line(t *testing.T, how outcome) map[string]any {
	t.Helper()
	var found map[string]any
	eventually(t, "a connection ends as "+how.String(), func() bool {
		for _, entry := range r.logs.All() {
			if fields := entry.ContextMap(); fields["outcome"] == how.String() {
				found = fields
			}
		}
		return found != nil && r.Totals().ended[how] > 0
	})
	return found
}

// A peer is either end of a connection, driven message by message.
type peer struct {
	net.Conn
	t testing.TB
}

func newPeer(t testing.TB, conn net.Conn) *peer {
	_ = conn.SetDeadline(time.Now().Add(patience))
	t.Cleanup(func() { _ = conn.Close() })
	return &peer{conn, t}
}

func dial(t testing.TB, addr string) *peer { return newPeer(t, must(net.Dial("tcp", addr))) }

var (
	hello = &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "alice"}}
	ready = &pgproto3.ReadyForQuery{TxStatus: 'I'}
	query = &pgproto3.Query{String: "drop table accounts"}
)

func fatal(code string) *pgproto3.ErrorResponse {
	return &pgproto3.ErrorResponse{Severity: "FATAL", Code: code, Message: "from the upstream"}
}

// send writes all the messages at once.
func (p *peer) send(messages ...pgproto3.Message) {
	p.t.Helper()
	var all []byte
	for _, m := range messages {
		all = must(m.Encode(all))
	}
	p.write(all)
}

func (p *peer) write(b []byte) {
	p.t.Helper()
	if _, err := p.Write(b); err != nil {
		p.t.Fatal(err)
	}
}

// expect reads messages of the given types, and returns the last.
func (p *peer) expect(kinds string) (m message) {
	p.t.Helper()
	for _, kind := range []byte(kinds) {
		var err error
		m, err = readMessage(p, maxGreetingSize)
		if err != nil || m.kind() != kind {
			p.t.Fatalf("want a message of type %q, got %.200q, %v", kind, m, err)
		}
	}
	return m
}

// expectFatal reads an error whose message or hint has the text, and then the end.
func (p *peer) expectFatal(code, text string) {
	p.t.Helper()
	var e pgproto3.ErrorResponse
	err := e.Decode(p.expect("E").body())
	if err != nil || e.Severity != "FATAL" || e.Code != code || !strings.Contains(e.Message+e.Hint, text) {
		p.t.Fatalf("want FATAL %s about %q, got %+v, %v", code, text, e, err)
	}
	p.expectEnd()
}

func (p *peer) expectEnd() {
	p.t.Helper()
	if rest, err := io.ReadAll(p); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		p.t.Fatalf("want the end, got %.200q, %v", rest, err)
	}
}

func (p *peer) packet() startup.Packet {
	p.t.Helper()
	packet, err := startup.Read(p)
	if err != nil {
		p.t.Fatal(err)
	}
	return packet
}

func (p *peer) closeWrite() { _ = p.Conn.(stream).CloseWrite() }

func (p *peer) reset() {
	_ = p.Conn.(*net.TCPConn).SetLinger(0)
	_ = p.Close()
}

// inBackground writes while the test goes on, and returns a wait for the result.
func (p *peer) inBackground(b []byte) (wait func() error) {
	done := make(chan error, 1)
	go func() {
		_, err := p.Write(b)
		done <- err
	}()
	return sync.OnceValue(func() error { return <-done })
}

// A mock is an upstream whose side of each connection the test plays.
type mock struct {
	ln net.Listener
	t  testing.TB
}

func newMock(t testing.TB) *mock { return &mock{listenOnLoopback(t), t} }

func (m *mock) addr() string { return m.ln.Addr().String() }

func (m *mock) plain() string { return m.addr() + "?sslmode=disable" }

func (m *mock) accept() *peer {
	m.t.Helper()
	_ = m.ln.(interface{ SetDeadline(time.Time) error }).SetDeadline(time.Now().Add(patience))
	conn, err := m.ln.Accept()
	if err != nil {
		m.t.Fatal(err)
	}
	return newPeer(m.t, conn)
}

// begin returns both ends once the upstream has read the startup packet.
func (m *mock) begin(addr string, early ...pgproto3.Message) (client, server *peer) {
	m.t.Helper()
	client = dial(m.t, addr)
	client.send(append([]pgproto3.Message{hello}, early...)...)
	server = m.accept()
	server.packet()
	return client, server
}

// logIn returns both ends of a session that the upstream has trusted.
func (m *mock) logIn(addr string) (client, server *peer) {
	m.t.Helper()
	client, server = m.begin(addr)
	server.send(&pgproto3.AuthenticationOk{}, ready)
	client.expect("RZ")
	return client, server
}

// rows returns about size bytes of compressible messages.
func rows(kind byte, size int) (all []byte) {
	for i := 0; len(all) < size; i++ {
		all = wire.Append(all, kind, fmt.Appendf(nil, "row %d of a result that says much the same each time", i))
	}
	return all
}
