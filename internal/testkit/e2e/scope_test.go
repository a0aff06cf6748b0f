//go:build slow && unix

package e2e

import (
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func TestScopeAllCompressesShortQueries(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	db.run("pgbench", "--initialize", url(db.Addr(), pgtest.Database))
	p := startPair(db, scopeAll, route{})
	p.savesUpstream(0.40, func() {
		p.savesDownstream(0.30, func() {
			db.run("pgbench", "--select-only", "--no-vacuum", "--transactions=10000", "--random-seed=1", url(p.addr(), pgtest.Database))
		})
	})
}

func TestScopeAllCompressesInserts(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	want := db.query(db.Addr(), allOrders)
	db.run("pg_dump", "--table=orders", "--data-only", "--rows-per-insert=100", "--file=orders.sql", url(db.Addr(), pgtest.Database))
	db.query(db.Addr(), "TRUNCATE orders")

	p := startPair(db, scopeAll, route{})
	p.savesUpstream(0.40, func() { db.query(p.addr(), `\include orders.sql`) })
	same(t, "orders", db.query(db.Addr(), allOrders), want)
}
