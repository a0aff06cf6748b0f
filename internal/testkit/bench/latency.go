//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/internal/testkit/workload"
	"github.com/pgpress/pgpress/pgwire"
)

const (
	allAccounts = "SELECT * FROM pgbench_accounts"
	narrowRow   = "SELECT abalance FROM pgbench_accounts WHERE aid = 1" // as in pgbench -S
	wideRow     = "SELECT * FROM pgbench_accounts WHERE aid = 1"        // above the threshold
)

// These sections measure what pgpress costs where there is nothing to gain. In
// each list of routes the baseline is first, and one for each mode follows.

func (b *bench) firstRow(r *report) {
	db := b.database().Addr()
	proxied := []*pgconn.PgConn{b.connect(db, nil)}
	for _, addr := range b.pairs(loopback, db, b.modes) {
		proxied = append(proxied, b.connect(addr, nil))
	}
	t := r.table("Milliseconds to the first row:", b.withModes("Route", "plain")...)
	compare := func(what string, routes []*pgconn.PgConn) {
		ms := takeTurns(b, 21, routes, timeFirstRow, samples.median)
		row := []string{what, twoPlaces(ms[0])}
		for i, m := range b.modes {
			r.check(m.name+": "+what+", ms later than plain", "%.2f", ms[i+1]-ms[0], atMost(3))
			row = append(row, twoPlaces(ms[i+1]))
		}
		t.add(row...)
		byDefault := slices.IndexFunc(b.modes, defaultMode.is)
		standard := slices.IndexFunc(b.modes, standardMode.is)
		if byDefault >= 0 && standard >= 0 {
			const noise = 0.1
			r.check("default: "+what+", ms later than data", "%.2f", ms[byDefault+1]-ms[standard+1], atMost(noise))
		}
	}
	compare("embedded", b.embeddedRoutes(allAccounts))
	compare("through the pair", proxied)
}

func (b *bench) oneRow(r *report) {
	r.summary = r.table("", b.withModes("Queries per second", "plain")...)
	routes := b.embeddedRoutes(narrowRow, wideRow)
	narrow := takeTurns(b, 201, routes, queryRate(narrowRow), samples.median)
	b.compareRates(r, r.summary, "narrow row", narrow, func(t targets) target { return t.narrowRow })
	wide := takeTurns(b, 101, routes, queryRate(wideRow), samples.median)
	b.compareRates(r, r.summary, "wide row", wide, func(t targets) target { return t.wideRow })
}

// pgbench compares the pair with two processes that only call io.Copy, which on Linux splices.
func (b *bench) pgbench(r *report) {
	db := b.database().Addr()
	t := r.table("Transactions per second:", b.withModes("Load", "io.Copy")...)
	routes := append([]string{b.copyRelay(b.copyRelay(db))}, b.pairs(loopback, db, b.modes)...)
	for _, clients := range []int{1, 8} {
		rates := takeTurns(b, 15, routes, b.pgbenchRate(clients), samples.median)
		b.compareRates(r, t, fmt.Sprint("--client=", clients), rates, func(t targets) target { return t.pgbench })
	}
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

// The trials give pgconn a context that cannot end, which it need not watch.

func timeFirstRow(conn *pgconn.PgConn) (ms float64) {
	start := time.Now()
	results := conn.Exec(context.Background(), allAccounts)
	if !results.NextResult() || !results.ResultReader().NextRow() {
		must(errors.Join(errors.New("no row came"), results.Close()))
	}
	ms = time.Since(start).Seconds() * 1000
	must(results.Close())
	return ms
}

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

func (b *bench) pgbenchRate(clients int) func(addr string) float64 {
	const transactions = 1600
	return func(addr string) float64 {
		cmd := get(b.database().Command("pgbench", "--select-only", "--no-vacuum",
			fmt.Sprint("--client=", clients), fmt.Sprint("--transactions=", transactions/clients), connString(addr)))
		return number(output(cmd), `tps = ([\d.]+)`)
	}
}
