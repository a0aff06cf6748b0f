// Package conninfo reads where and how to connect, as libpq would: from an
// address or a connection string, then a service, then the environment. It
// makes up for what pgconn lacks or reads otherwise, and refuses any demand for
// security that pgpress cannot meet.
package conninfo

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

// An Info is all that is known of a connection to be.
type Info struct {
	Keywords Keywords
	// Config's RuntimeParams hold only what is meant for the server, or unknown.
	Config *pgconn.Config
	Hosts  []*Host
}

// Parse reads a list of host[:port], a port on this host, the path of a Unix
// socket or its directory, a connection string or a URL. The text may be empty.
// An error never repeats it, since it may hold a password.
func Parse(text string) (*Info, error) {
	text = strings.TrimSpace(text)
	keywords, err := parseAddress(text)
	if err != nil {
		return nil, err
	}
	if err := keywords.addService(); err != nil {
		return nil, err
	}
	config, err := parseConfig(keywords.forPgconn())
	if err != nil {
		return nil, err
	}
	info := &Info{Keywords: keywords, Config: config, Hosts: hostsOf(config)}
	if isSocket(text) {
		info.Hosts[0].Address = text // pgconn knows only sockets that are named as PostgreSQL's are.
	}
	for _, step := range []func() error{info.redirect, info.limitTLS, info.refuseUnmet} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return info, nil
}

// keptFromPgconn lists the keywords that pgconn would send to the server, or
// act on a second time. What matters of them is dealt with here.
var keptFromPgconn = []string{
	"compression", "compression_columns", "compression_format", "compression_level", "compression_scope",
	"fallback_application_name", "gssencmode", "hostaddr", "keepalives", "keepalives_count", "keepalives_idle",
	"keepalives_interval", "requirepeer", "service", "ssl_max_protocol_version", "ssl_min_protocol_version",
	"sslcompression", "sslcrl", "sslcrldir", "tcp_user_timeout",
}

func (k Keywords) forPgconn() string {
	given := maps.Clone(k)
	// pgconn would take the host for a socket, and ignore sslmode.
	if host, hostaddr := k.Get("host"), k.Get("hostaddr"); hostaddr != "" && (host == "" || isPath(host)) {
		given["host"] = hostaddr
	}
	if k.Get("sslmode") == "" && strings.HasPrefix(os.Getenv("PGREQUIRESSL"), "1") {
		given["sslmode"] = "require"
	}
	var pairs []string
	for keyword, value := range given {
		if !slices.Contains(keptFromPgconn, keyword) {
			pairs = append(pairs, keyword+"='"+escape(value)+"'")
		}
	}
	return strings.Join(pairs, " ")
}

// serviceVariable guards PGSERVICE, which parseConfig hides for a moment.
var serviceVariable sync.Mutex

// parseConfig keeps pgconn from reading the service again, for which it has no
// switch, and from quoting the string, whose password it does not always find.
func parseConfig(connString string) (*pgconn.Config, error) {
	serviceVariable.Lock()
	defer serviceVariable.Unlock()
	if name := os.Getenv("PGSERVICE"); name != "" {
		if err := os.Unsetenv("PGSERVICE"); err != nil {
			return nil, err
		}
		defer func() { _ = os.Setenv("PGSERVICE", name) }() // It was valid before.
	}
	config, err := pgconn.ParseConfig(connString)
	if refusal := new(pgconn.ParseConfigError); errors.As(err, &refusal) {
		refusal.ConnString = ""
		return nil, errors.New(strings.TrimPrefix(refusal.Error(), "cannot parse ``: "))
	}
	return config, err
}
