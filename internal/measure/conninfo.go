package measure

import (
	"cmp"
	"context"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/internal/proxy"
)

var databaseName = regexp.MustCompile(`^[\pL_][\pL\d_-]*$`)

// clientOnly matches the keywords that pgconn would send to the server, which
// refuses them. The reply must come plain, so compression is among them.
var clientOnly = regexp.MustCompile(`^(compression.*|keepalives.*|hostaddr|fallback_application_name|sslcompression|tcp_user_timeout)$`)

// ParseConninfo reads a database's name, as psql does, or else any form of an
// upstream's address. libpq's environment gives the rest.
func ParseConninfo(text string) (*pgconn.Config, error) {
	if databaseName.MatchString(text) {
		text = "dbname=" + text
	}
	connString, err := proxy.ConnString(text)
	if err != nil {
		return nil, err
	}
	cfg, err := pgconn.ParseConfig(connString)
	if err != nil {
		return nil, err
	}
	if cmp.Or(cfg.RuntimeParams["hostaddr"], os.Getenv("PGHOSTADDR")) != "" {
		if cfg, err = withHostaddr(connString); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(cfg.RuntimeParams, func(name, value string) bool {
		return clientOnly.MatchString(name) || name == "gssencmode" && value != "require"
	})
	return cfg, nil
}

// withHostaddr dials the addresses that a proxy would, since pgconn lacks hostaddr.
func withHostaddr(connString string) (*pgconn.Config, error) {
	upstream, err := proxy.ParseUpstream(connString)
	if err != nil {
		return nil, err
	}
	cfg, addresses := upstream.Config.Copy(), strings.Split(upstream.String(), ",")
	names := []string{cfg.Host}
	for _, other := range cfg.Fallbacks {
		names = append(names, other.Host)
	}
	names = slices.Compact(names)
	cfg.LookupFunc = func(_ context.Context, name string) ([]string, error) {
		if i := slices.Index(names, name); len(names) == len(addresses) {
			return addresses[i : i+1], nil
		}
		return addresses, nil // a name is there twice
	}
	return cfg, nil
}
