package conninfo

import (
	"crypto/tls"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// setUp leaves of libpq's variables only those given, as NAME=value, and moves
// into a new home that has the given files.
func setUp(t *testing.T, files map[string]string, env ...string) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "PG") {
			t.Setenv(name, "") // restores it afterwards
			pgtest.Check(t, os.Unsetenv(name))
		}
	}
	home := t.TempDir()
	t.Chdir(home)
	for _, entry := range append(env, "HOME="+home) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	for name, text := range files {
		pgtest.Check(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)))
	}
}

// outcome gives the database and the attempts to connect, or the error.
func outcome(text string) string {
	info, err := Parse(text)
	if err != nil {
		return err.Error()
	}
	if err := info.Keywords.Check(Connect); err != nil {
		return err.Error()
	}
	words := []string{info.Keywords.Get("dbname") + ":"}
	for _, attempt := range info.Hosts[0].TLSAttempts {
		if attempt == nil {
			words = append(words, "clear")
		} else {
			words = append(words, tls.VersionName(attempt.MinVersion)+" to "+tls.VersionName(attempt.MaxVersion))
		}
	}
	return strings.Join(words, " ") + "."
}

const (
	required  = ": TLS 1.2 to TLS 1.3."
	preferred = ": TLS 1.2 to TLS 1.3 clear."
)

func TestAHostInBrackets(t *testing.T) {
	setUp(t, nil)
	for _, text := range []string{"host=[::1] port=7", "hostaddr=[::1] port=7"} {
		info, err := Parse(text)
		pgtest.Check(t, err)
		if got := info.Hosts[0]; got.Name != "::1" || got.Address != "[::1]:7" {
			t.Errorf("%s gives %+v", text, got)
		}
	}
	if got := outcome("host=[::1]:7"); !strings.Contains(got, "the port has its own keyword") {
		t.Errorf("got %s", got)
	}
}
