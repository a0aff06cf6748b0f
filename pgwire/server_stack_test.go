package pgwire_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/pgwire"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

// A handler serves one connection, and answers each query with 1,000 rows.
type handler func(raw net.Conn, cfg *pgwire.Config) error

func serveWrapped(raw net.Conn, cfg *pgwire.Config) error {
	conn := pgwire.Server(raw, cfg)
	defer conn.Close()
	return servePlainly(conn)
}

// eachHandler tests both ways to embed a server.
func eachHandler(t *testing.T, test func(*testing.T, handler)) {
	t.Run("Accept", func(t *testing.T) { test(t, serveOnStack) })
	t.Run("Server", func(t *testing.T) { test(t, serveWrapped) })
}

// listenWith serves until the test ends, and returns the address.
func listenWith(t *testing.T, handle handler, cfg *pgwire.Config) string {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { ln.Close() })
	go func() {
		for {
			raw, err := ln.Accept()
			if err != nil {
				return
			}
			go func() { _ = handle(raw, cfg) }()
		}
	}()
	return ln.Addr().String()
}

func dialPgx(t *testing.T, address, keywords string, client *pgwire.ClientConfig) (*pgconn.PgConn, error) {
	cfg, err := pgconn.ParseConfig("postgres://" + address + "?" + keywords)
	must(t, err)
	must(t, pgxpress.ConfigureWith(cfg, client))
	return pgconn.ConnectConfig(t.Context(), cfg)
}

func TestStockPsqlUsesTheStack(t *testing.T) {
	secure := pgtest.SelfSigned(t).ServerConfig()
	for sslmode, tlsConfig := range map[string]*tls.Config{"disable": nil, "prefer": nil, "require": secure} {
		cfg := &pgwire.Config{Settings: guc.Default(), TLS: tlsConfig, Totals: new(pgwire.Totals)}
		url := fmt.Sprintf("postgres://me@%s/db?sslmode=%s", listenWith(t, serveOnStack, cfg), sslmode)
		got, err := exec.CommandContext(t.Context(), pgtest.Program(t, "psql"), "-XAt", url, "-cSELECT 1", "-cSELECT 2").CombinedOutput()
		if err != nil || string(got) != strings.Repeat("hello\n", 2000) {
			t.Errorf("sslmode=%s: %v: %.300s", sslmode, err, got)
		}
		// After a wrong answer to its SSLRequest, psql would try again without one.
		if dials := cfg.Totals.Stats().Connections; dials != 1 {
			t.Errorf("sslmode=%s: psql dialled %d times", sslmode, dials)
		}
	}
}

func TestAcceptAnswersWhatPrecedesTheLogin(t *testing.T) {
	client, server := net.Pipe()
	defer client.Close()
	query := msg('Q', "SELECT\x00")
	replied := make(chan pgproto3.BackendMessage, 1)
	go func() {
		defer close(replied)
		for _, code := range []uint32{startup.GSSEncRequest, startup.SSLRequest} {
			_, _ = client.Write(startup.Request(code))
			if answer, _ := io.ReadAll(io.LimitReader(client, 1)); string(answer) != "N" {
				return
			}
		}
		_, _ = client.Write(append(startupPacket(3<<16|9999, "user", "me", "_pq_.compression", "zstd", "_pq_.other", "1"), query...))
		reply, _ := pgproto3.NewFrontend(client, client).Receive()
		replied <- reply
	}()
	must(t, server.SetDeadline(time.Now().Add(time.Minute)))
	stack, err := pgwire.Accept(server, nil)
	must(t, err)
	defer stack.Close()
	must(t, stack.Writer.Flush())

	wantReply := &pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion32, UnrecognizedOptions: []string{"_pq_.other"}}
	if reply := <-replied; !reflect.DeepEqual(reply, wantReply) {
		t.Errorf("the client got %+v", reply)
	}
	wantStartup := &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion32, Parameters: map[string]string{"user": "me", "_pq_.other": "1"}}
	if !reflect.DeepEqual(stack.Startup, wantStartup) || stack.Conn.Settings() == nil {
		t.Errorf("the server got %+v and the settings %v", stack.Startup, stack.Conn.Settings())
	}
	readAhead, err := io.ReadAll(io.LimitReader(stack.Reader, int64(len(query))))
	must(t, err)
	sameBytes(t, readAhead, query)
}

func TestAcceptHandsBackACancelRequest(t *testing.T) {
	client, server := net.Pipe()
	defer client.Close()
	want := &pgproto3.CancelRequest{ProcessID: 7, SecretKey: []byte("key!")}
	packet, err := want.Encode(nil)
	must(t, err)
	go func() { _, _ = client.Write(packet) }()
	stack, err := pgwire.Accept(server, &pgwire.Config{RequireTLS: true})
	must(t, err)
	must(t, stack.Close())
	if !reflect.DeepEqual(stack.Cancel, want) {
		t.Errorf("got %+v", stack.Cancel)
	}
}

func TestAcceptSaysWhyItRefuses(t *testing.T) {
	for want, packet := range map[string][]byte{
		"protocol 2.0":   startupPacket(2 << 16),
		"does not offer": {startup.TLSHandshake, 3, 1, 0, 0},
		"its length":     []byte("GET / HTTP/1.1\r\n"),
		"pgpress.nope":   startupPacket(3<<16, "pgpress.nope", "1"),
	} {
		client, err := net.Dial("tcp", listenWith(t, serveOnStack, nil))
		must(t, err)
		_, err = client.Write(packet)
		must(t, err)
		got, err := io.ReadAll(client)
		must(t, errors.Join(err, client.Close()))
		if !strings.Contains(string(got), "FATAL") || !strings.Contains(string(got), want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAcceptGivesUpOnASilentClient(t *testing.T) {
	client, server := net.Pipe()
	defer client.Close()
	if _, err := pgwire.Accept(server, &pgwire.Config{StartupTimeout: time.Millisecond}); err == nil {
		t.Error("no error")
	}
}

func TestThePolicySeesTheClientAndMayRefuseIt(t *testing.T) {
	cfg := &pgwire.Config{TLS: pgtest.SelfSigned(t).ServerConfig()}
	cfg.GetSettingsForClient = func(conn *pgwire.Conn, parameters map[string]string) (guc.Settings, error) {
		switch {
		case conn.ConnectionState().Version != tls.VersionTLS13:
			return guc.Settings{}, fmt.Errorf("%s must encrypt", conn.RemoteAddr().(*net.TCPAddr).IP)
		case parameters["user"] == "late":
			return guc.Settings{}, fmt.Errorf("wrapped: %w", &guc.Error{Code: "53300", Message: "full"})
		}
		return guc.Default(), nil
	}
	eachHandler(t, func(t *testing.T, handle handler) {
		address := listenWith(t, handle, cfg)
		for keywords, want := range map[string]string{
			"sslmode=disable":           "FATAL: 127.0.0.1 must encrypt (SQLSTATE 28000)",
			"sslmode=require&user=late": "FATAL: full (SQLSTATE 53300)",
		} {
			if _, err := dialPgx(t, address, keywords, nil); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %s", keywords, err, want)
			}
		}
		conn, err := dialPgx(t, address, "sslmode=require&compression=zstd", nil)
		must(t, err)
		defer conn.Close(t.Context())
		must(t, conn.Exec(t.Context(), "SELECT").Close())
		if stats := pgxpress.Stats(conn); !stats.Columns || !stats.Repeats || stats.Received.Wrappers == 0 {
			t.Errorf("got %+v", stats)
		}
	})
}

// stackOf returns a Stack that has greeted its client.
func stackOf(t *testing.T) (client *pgwire.Conn, stack *pgwire.Stack) {
	near, far := socketPair(t)
	client = pgwire.Client(near, nil)
	send(t, client, hello)
	stack, err := pgwire.Accept(far, nil)
	must(t, err)
	send(t, stack.Conn, greeting)
	skipGreeting(t, client)
	return client, stack
}

func TestAStackAndItsConnAreOneStream(t *testing.T) {
	client, stack := stackOf(t)
	first, second := prose(1, 5000), prose(2, 5000)
	must(t, stack.Writer.PutMessage('d', first))
	send(t, stack.Conn, copyData(second))
	must(t, stack.Writer.PutMessage('d', first))
	must(t, stack.Close())
	expect(t, client, copyData(first), copyData(second), copyData(first))

	_, stack = stackOf(t)
	defer stack.Close()
	send(t, stack.Conn, copyData(first)[:100])
	if err := stack.Writer.PutMessage('d', second); err == nil {
		t.Error("a message went into the middle of another")
	}
}

func TestClosingAStackInterruptsItsWriterAndReader(t *testing.T) {
	client, stack := stackOf(t)
	read := background(readSome(stack.Reader))
	written := background(func() error { return stack.Writer.PutMessage('d', noise(0, 32<<20)) })
	receive(t, client, 1)
	must(t, stack.Close())
	if readErr, writeErr := read(), written(); !errors.Is(readErr, net.ErrClosed) || !errors.Is(writeErr, net.ErrClosed) {
		t.Errorf("Read gives %v and PutMessage %v", readErr, writeErr)
	}
	if held := heldBy(stack); held > withoutCodec {
		t.Errorf("the closed Stack holds %d bytes", held)
	}
}
