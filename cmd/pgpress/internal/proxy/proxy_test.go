package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/wire"
)

func TestConnectionLimit(t *testing.T) {
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{AllowTrust: true, MaxConnections: 1})
	dial(t, r.addr) // One that says nothing takes no place.
	first, server := upstream.logIn(r.addr)
	second := dial(t, r.addr)
	second.send(hello)
	second.expectFatal("53300", "--max-connections")
	_ = server.Close()
	first.expectEnd()
	upstream.logIn(r.addr)
}

func (r *rig) get(path string) (status int, body string) {
	recorder := httptest.NewRecorder()
	r.Monitor().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, path, nil))
	return recorder.Code, recorder.Body.String()
}

func TestShutdownWaitsForSessions(t *testing.T) {
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{AllowTrust: true})
	client, server := upstream.logIn(r.addr)
	done := make(chan error)
	go func() { done <- r.Shutdown(t.Context()) }()
	eventually(t, "the listener closes", func() bool {
		conn, err := net.Dial("tcp", r.addr)
		return err != nil || conn.Close() != nil
	})
	if status, body := r.get("/healthz"); status != http.StatusServiceUnavailable {
		t.Errorf("while draining, /healthz says %d %s", status, body)
	}
	fetch(t, client, server, rows(wire.DataRow, 1000))
	_ = client.Close()
	_ = server.Close()
	if err := <-done; err != nil || r.Totals().Open != 0 {
		t.Errorf("Shutdown returned %v with %+v", err, r.Totals())
	}
}

func TestShutdownDisconnectsThoseWhoStay(t *testing.T) {
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{AllowTrust: true})
	silent := dial(t, r.addr)
	idle, server := upstream.logIn(r.addr)
	loggingIn, _ := upstream.begin(r.addr)
	_, flooding := upstream.logIn(r.addr)
	flooding.inBackground(rows(wire.DataRow, 16<<20))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.Shutdown(ctx); !errors.Is(err, context.Canceled) || r.Totals().ended[shutDown] != 4 {
		t.Errorf("Shutdown returned %v with %+v", err, r.Totals())
	}
	idle.expectFatal("57P01", "shutting down")
	loggingIn.expectFatal("57P01", "shutting down")
	silent.expectEnd()
	server.expectEnd()
}

func TestReload(t *testing.T) {
	old := pgtest.SelfSigned(t)
	r := start(t, closedAddress(t), Config{Certificate: load(old)})
	shows := func(cfg *tls.Config) bool {
		_, err := startup.RequestTLS(t.Context(), dial(t, r.addr), cfg)
		return err == nil
	}
	renewed := must(pgtest.NewCertificate(filepath.Dir(old.CertFile)))
	if !shows(old.ClientConfig()) {
		t.Error("the certificate changed before the reload")
	}
	pgtest.Check(t, r.Reload())
	if !shows(renewed.ClientConfig()) {
		t.Error("the certificate did not change at the reload")
	}
	if err := os.WriteFile(old.KeyFile, []byte("half written"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := r.Reload(); err == nil || !strings.Contains(err.Error(), old.KeyFile) || !shows(renewed.ClientConfig()) {
		t.Errorf("a bad key must be named and change nothing: %v", err)
	}
}

func TestReloadOfTheUpstreamsRoot(t *testing.T) {
	old := pgtest.SelfSigned(t)
	upstream := newMock(t)
	r := start(t, upstream.addr()+"?sslmode=verify-full&sslrootcert="+old.CertFile, Config{})
	renewed := must(pgtest.NewCertificate(filepath.Dir(old.CertFile)))
	if err := r.Reload(); err != nil {
		t.Fatal(err)
	}
	dial(t, r.addr).send(hello)
	if got := upstream.accept().answerTLS("S").serveTLS(renewed.ServerConfig()).packet(); !got.IsMessage() {
		t.Errorf("the upstream got %q", got)
	}
}

func TestAccountsAreBounded(t *testing.T) {
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{AllowTrust: true})
	refused, server := upstream.begin(r.addr)
	server.send(fatal("28P01"))
	refused.expectFatal("28P01", "")
	if _, accounts := r.ledger.read(); len(accounts) > 0 {
		t.Errorf("a client that never logged in has added %v", accounts)
	}
	client, server := upstream.logIn(r.addr)
	for i := range 3 * maxAccounts {
		transfer(t, server, client, encode(&pgproto3.ParameterStatus{Name: "application_name", Value: fmt.Sprint("worker ", i)}))
	}
	totals, accounts := r.ledger.read()
	if other := accounts[account{otherName, "alice", "alice"}]; len(accounts) != maxAccounts+1 || other.ToClient.Plain < totals.ToClient.Plain/2 {
		t.Errorf("there are %d accounts, and the rest has %v of %v", len(accounts), other, totals.Traffic)
	}
}

func TestMonitor(t *testing.T) {
	upstream := newMock(t)
	connect, serve := startPair(t, upstream.plain(), Config{})
	client, server := upstream.logIn(connect.addr)
	transfer(t, server, client, encode(&pgproto3.ParameterStatus{Name: "application_name", Value: "a \"b\"\n\xff"}))
	before := serve.Totals()
	fetch(t, client, server, rows(wire.DataRow, 100_000))
	dial(t, serve.addr).reset()
	serve.line(t, abandoned)
	_, metrics := serve.get("/metrics")
	counted := connect.cfg.totals.Stats()
	added := connect.Totals().ToClient.Plain - before.ToClient.Plain
	for _, want := range []string{
		"pgpress_connections_open 1",
		`pgpress_connections_closed_total{outcome="abandoned"} 1`,
		`pgpress_logins_total{compressed="true"} 1`,
		fmt.Sprint(`pgpress_plain_bytes_total{direction="to_client"} `, counted.ToClient.PlainBytes),
		fmt.Sprint(`pgpress_wire_bytes_total{direction="to_client"} `, counted.ToClient.WireBytes),
		fmt.Sprint(`pgpress_wire_bytes_total{direction="to_server"} `, counted.ToServer.WireBytes),
		fmt.Sprint(`pgpress_session_plain_bytes_total{application="a \"b\"\n`+"\uFFFD"+`",database="alice",direction="to_client",user="alice"} `, added+30),
	} {
		if !strings.Contains(metrics, want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}

	expect := func(path string, want int) {
		if status, body := serve.get(path); status != want {
			t.Errorf("%s says %d %s, want %d", path, status, body, want)
		}
	}
	expect("/readyz", http.StatusOK)
	_ = upstream.ln.Close()
	expect("/readyz", http.StatusServiceUnavailable)
	expect("/healthz", http.StatusOK)
}
