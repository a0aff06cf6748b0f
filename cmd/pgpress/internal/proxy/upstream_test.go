package proxy

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// These tests parse addresses, and dial none of them.

func TestParseUpstream(t *testing.T) {
	for text, want := range map[string]string{
		"db:6000":                          "db:6000",
		" db ":                             "db:5432",
		"6000":                             "localhost:6000",
		":6000":                            "localhost:6000",
		"::1":                              "[::1]:5432",
		"[::1]:6000":                       "[::1]:6000",
		"a:1, b:2":                         "a:1,b:2",
		"/run/my pg's":                     "/run/my pg's/.s.PGSQL.5432",
		"/run/pg/.s.PGSQL.6000":            "/run/pg/.s.PGSQL.6000",
		"host = a,b port=1 sslmode=allow":  "a:1,b:1",
		"postgresql://u:secret@db:1/x":     "db:1",
		"postgres:///x?hostaddr=127.0.0.2": "127.0.0.2:5432",
		"host=a,b hostaddr=,127.0.0.2":     "a:5432,127.0.0.2:5432",
	} {
		if got, err := ParseUpstream(text); err != nil || got.String() != want {
			t.Errorf("%q gives %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseUpstreamErrors(t *testing.T) {
	for text, want := range map[string]string{
		"db:port":                                      "invalid port",
		"db:70000":                                     "invalid port",
		"db 5432":                                      "expected host:port",
		"mysql://u:secret@db":                          "postgres://",
		"host=db password=secret sslmode=strict":       "sslmode",
		"host=db sslmod=require":                       `"sslmod" is unknown`,
		"host=db channel_binding=require":              "cannot be met",
		"host=db gssencmode=require":                   "gssencmode",
		"db?sslmode=require&sslrootcert=/no/such/file": "/no/such/file",
		"host=db hostaddr=db":                          "IP address",
		"host=a,b hostaddr=127.0.0.1":                  "could not match",
		"host=a,b target_session_attrs=read-write":     "target_session_attrs",
	} {
		if _, err := ParseUpstream(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives %v, want %q and no password", text, err, want)
		}
	}
}

func TestUpstreamFollowsTheEnvironment(t *testing.T) {
	t.Setenv("PGHOSTADDR", "127.0.0.2")
	t.Setenv("PGPORT", "6000")
	t.Setenv("PGSSLMODE", "verify-full")
	t.Setenv("PGPASSWORD", "secret")
	u := must(ParseUpstream("db"))
	attempts := u.Hosts[0].TLSAttempts
	if u.String() != "127.0.0.2:6000" || len(attempts) != 1 || attempts[0].ServerName != "db" || attempts[0].VerifyConnection == nil {
		t.Errorf("got %v with %v", u, attempts)
	}
	if unused := u.Unused(Serve); unused != nil {
		t.Errorf("unused: %v", unused)
	}
}

func TestListenOnASocket(t *testing.T) {
	dir := must(os.MkdirTemp("", "proxy")) // The test's own can be too long for a socket.
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, ".s.PGSQL.7")
	killed := must(Listen(dir, 7)).(*net.UnixListener)
	if _, err := Listen(path, 0); err == nil {
		t.Error("took over a socket that is in use")
	}
	killed.SetUnlinkOnClose(false)
	_ = killed.Close()

	upstream := newMock(t)
	startOn(t, must(Listen(path, 0)), upstream.plain(), Config{Role: Connect})
	client := newPeer(t, must(net.Dial("unix", path)))
	client.send(hello)
	upstream.accept().write([]byte("R\x00\x00\x00\x08\x00\x00\x00\x00Z\x00\x00\x00\x05I"))
	client.expect("RZ") // It counts as local.
}
