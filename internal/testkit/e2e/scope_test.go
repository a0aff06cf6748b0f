//go:build slow && unix

package e2e

import (
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/testkit/workload"
)

var scopeAll = mode{name: "scope-all", connect: []string{"--scope=all"}, serve: []string{"-c", "pgpress.allow_scope_all=on"}, compressesCopy: true}

func TestScopeAllCompressesShortQueries(t *testing.T) {
	db := startDatabase(t, pgtest.Options{})
	db.run("pgbench", "--initialize", url(db.Addr(), pgtest.Database))
	p := startPair(db, scopeAll, route{})
	p.savesOnCopyIn(0.40, func() {
		p.savesDownstream(0.30, func() {
			db.run("pgbench", "--select-only", "--no-vacuum", "--transactions=10000", "--random-seed=1", url(p.addr(), pgtest.Database))
		})
	})
}

func TestScopeAllCompressesInserts(t *testing.T) {
	db := startDatabase(t, pgtest.Options{})
	db.query(db.Addr(), "DROP TABLE orders")
	pgtest.Check(t, workload.Load(db.Cluster))
	want := db.query(db.Addr(), allOrders)
	db.run("pg_dump", "--table=orders", "--data-only", "--rows-per-insert=100", "--file=orders.sql", url(db.Addr(), pgtest.Database))
	db.query(db.Addr(), "TRUNCATE orders")

	p := startPair(db, scopeAll, route{})
	p.savesOnCopyIn(0.40, func() { db.query(p.addr(), `\include orders.sql`) })
	same(t, "orders", db.query(db.Addr(), allOrders), want)
}
