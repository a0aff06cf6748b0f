package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/examples/internal/servertest"
)

func TestServe(t *testing.T) {
	servertest.WantTrace(t)
	url := servertest.Serve(t, newServer("").serve)
	plain := servertest.Connect(t, url+servertest.Plain).Rows("SELECT")
	if got := strings.Count(plain, "hello from row"); got != rows {
		t.Fatalf("got %d rows, want %d", got, rows)
	}
	for name, mode := range servertest.Modes {
		t.Run(name, func(t *testing.T) {
			conn := servertest.Connect(t, url+mode)
			conn.Want("SELECT", plain)
			servertest.WantShrunk(t, conn.Stats().Received)
		})
	}
}

func isCompressed(conn *servertest.Conn) bool {
	before := conn.Stats().Received.Wrappers
	conn.Rows("SELECT")
	return conn.Stats().Received.Wrappers > before
}

func TestPolicyReloadAndMetrics(t *testing.T) {
	s := newServer(filepath.Join(t.TempDir(), "policy.json"))
	reload := func(text string) error {
		servertest.Check(t, os.WriteFile(s.policyPath, []byte(text), 0o600))
		return s.reload()
	}
	url := servertest.Serve(t, s.serve)
	var plainBytes int64
	wantCompressed := func(user string, want bool) {
		t.Helper()
		conn := servertest.Connect(t, url+"&user="+user)
		if isCompressed(conn) != want {
			t.Errorf("%s has %+v", user, conn.Stats())
		}
		plainBytes += conn.Stats().Received.PlainBytes
	}

	servertest.Check(t, reload(`{"PlainUsers": ["vault"]}`))
	wantCompressed("shop", true)
	wantCompressed("vault", false)
	servertest.Check(t, reload(`{"PlainUsers": ["shop"]}`))
	wantCompressed("vault", true)
	if reload(`{"PlainUser": []}`) == nil {
		t.Error("a misspelt policy was loaded")
	}
	wantCompressed("shop", false)

	page := httptest.NewRecorder()
	s.metricsHandler().ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	for _, want := range []string{
		`pgpress_wrapped_connections_open 4`,
		`pgpress_logins_total{compressed="false"} 2`,
		`pgpress_format_logins_total{format="data"} 2`,
		`pgpress_extension_logins_total{extension="columns"} 2`,
		`pgpress_plain_connections_total{reason="declined"} 2`,
		fmt.Sprintf(`pgpress_plain_bytes_total{direction="to_client"} %d`, plainBytes),
	} {
		if !strings.Contains(page.Body.String(), want+"\n") {
			t.Errorf("no %s in:\n%s", want, page.Body)
		}
	}
}

func TestSetAndShow(t *testing.T) {
	conn := servertest.Connect(t, servertest.Serve(t, newServer("").serve))
	conn.Rows("SET protocol_backend_compression TO none")
	if isCompressed(conn) {
		t.Error("SET did nothing")
	}
	conn.WantState("SET pgpress.max_level = 22", "42501")
	conn.Rows("RESET protocol_backend_compression")
	if !isCompressed(conn) {
		t.Error("RESET did nothing")
	}
	var method string // through the extended protocol
	servertest.Check(t, conn.QueryRow(t.Context(), "SHOW protocol_backend_compression").Scan(&method))
	if method != "zstd" {
		t.Errorf("SHOW gives %q", method)
	}
}
