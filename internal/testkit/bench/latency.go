//go:build linux

package main

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/internal/testkit/workload"
	"github.com/pgpress/pgpress/pgwire"
)

const (
	narrowRow = "SELECT abalance FROM pgbench_accounts WHERE aid = 1" // as in pgbench -S
	wideRow   = "SELECT * FROM pgbench_accounts WHERE aid = 1"        // above the threshold
)

// oneRow measures what pgpress costs where there is nothing to gain.
func (b *bench) oneRow(r *report) {
	r.summary = r.table("", b.withModes("Queries per second", "plain")...)
	routes := b.embeddedRoutes(narrowRow, wideRow)
	narrow := takeTurns(b, 201, routes, queryRate(narrowRow), samples.median)
	b.compareRates(r, r.summary, "narrow row", narrow, func(t targets) target { return t.narrowRow })
	wide := takeTurns(b, 101, routes, queryRate(wideRow), samples.median)
	b.compareRates(r, r.summary, "wide row", wide, func(t targets) target { return t.wideRow })
}

func (b *bench) compareRates(r *report, t *table, what string, rates []float64, goal func(targets) target) {
	row := []string{what, commas(int(rates[0]))}
	for i, m := range b.modes {
		r.check(m.name+": "+what+", share of the rate", "%.3f", rates[i+1]/rates[0], goal(m.targets))
		row = append(row, commas(int(rates[i+1])))
	}
	t.add(row...)
}

func (b *bench) embeddedRoutes(queries ...string) []*pgconn.PgConn {
	s := script{}
	for _, query := range queries {
		s[query] = get(workload.Record(b.ctx, b.database(), query))
	}
	routes := []*pgconn.PgConn{b.connect(b.listen(s.serve), nil)}
	addr := b.embed(s, defaults())
	for _, m := range b.modes {
		routes = append(routes, b.connect(addr, &pgwire.Dialer{Config: &pgwire.ClientConfig{Offer: m.offer}}))
	}
	return routes
}

func (b *bench) connect(addr string, dialer *pgwire.Dialer) *pgconn.PgConn {
	cfg := get(pgconn.ParseConfig(connString(addr)))
	if dialer != nil {
		cfg.DialFunc = dialer.DialContext
	}
	conn := get(pgconn.ConnectConfig(b.ctx, cfg))
	b.later(func() { conn.Conn().Close() })
	return conn
}

// queryRate gives pgconn a context that cannot end, which it need not watch.
func queryRate(query string) func(*pgconn.PgConn) float64 {
	const queries = 200
	return func(conn *pgconn.PgConn) float64 {
		start := time.Now()
		for range queries {
			get(conn.Exec(context.Background(), query).ReadAll())
		}
		return queries / time.Since(start).Seconds()
	}
}
