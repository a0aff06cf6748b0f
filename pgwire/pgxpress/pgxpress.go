// Package pgxpress gives pgx compression. It works on a *pgconn.Config, and so
// serves pgx, pgxpool, database/sql and pglogrepl alike:
//
//	cfg, err := pgxpool.ParseConfig("host=db compression=prefer")
//	err = pgxpress.Configure(&cfg.ConnConfig.Config)
//
// It is apart from package pgwire so that servers do not link pgconn.
package pgxpress

import (
	"io"
	"maps"
	"net"
	"weak"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/pgwire"
)

// Configure makes the connections of cfg offer compression. The mode comes from
// the compression keyword of the connection string, or else from PGCOMPRESSION,
// or else it is prefer; see negotiate.Offer.With for the keywords. The error
// is for a bad value among them.
//
// It chains to cfg.BuildFrontend, so set that first. TLS stays pgx's own, with
// channel binding. The connection that cfg.DialFunc returns lies beneath both, so
// it carries wrappers.
func Configure(cfg *pgconn.Config) error { return ConfigureWith(cfg, nil) }

// ConfigureWith is [Configure] with totals, a trace, limits, or an offer made in code.
//
// pgx gives no word when it closes a connection. For pgwire.Totals, one ends when
// pgx sends Terminate, or failing that when the garbage collector finds it.
func ConfigureWith(cfg *pgconn.Config, client *pgwire.ClientConfig) error {
	if _, err := client.Resolve(maps.Clone(cfg.RuntimeParams)); err != nil {
		return err
	}
	build := cfg.BuildFrontend
	cfg.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		socket, ok := w.(net.Conn)
		if _, configuredTwice := w.(*hooked); !ok || configuredTwice {
			return build(r, w)
		}
		h := attach(socket, r, client)
		frontend := build(h, h)
		h.register(frontend)
		return frontend
	}
	return nil
}

// Stats returns a connection's statistics. It may be called from any goroutine.
// For a connection that was made without [Configure], Reason says so.
func Stats(conn *pgconn.PgConn) pgwire.Stats {
	if h, ok := byFrontend.Load(weak.Make(conn.Frontend())); ok {
		return h.(*hooked).Stats()
	}
	var stats pgwire.Stats
	stats.Reason = "the connection was not configured with pgxpress"
	return stats
}
