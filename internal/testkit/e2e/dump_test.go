//go:build slow && unix

package e2e

import (
	"regexp"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// restrictKey is random in each dump by a newer pg_dump.
var restrictKey = regexp.MustCompile(`(?m)^\\(un)?restrict .*$`)

func (db *database) dump(addr, name string) string {
	db.t.Helper()
	return restrictKey.ReplaceAllString(db.run("pg_dump", url(addr, name)), "")
}

func TestDumpAndParallelRestore(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		p := startPair(db, m, route{})
		db.query(db.Addr(),
			"ALTER TABLE orders ADD PRIMARY KEY (id)",
			"CREATE TABLE archive AS TABLE orders",
			"CREATE TABLE documents AS SELECT status, json_agg(orders) FROM orders GROUP BY status",
			"SELECT lo_from_bytea(0, 'a large object')",
			"CREATE DATABASE restored")
		direct := db.dump(db.Addr(), pgtest.Database)

		p.savesDownstream(0.4, func() { same(t, "the dump", db.dump(p.addr(), pgtest.Database), direct) })
		p.savesDownstream(0.4, func() {
			db.run("pg_dump", "--format=directory", "--jobs=3", "--no-sync", "--file=dump", url(p.addr(), pgtest.Database))
		})
		p.savesUpstream(0.4, func() {
			db.run("pg_restore", "--jobs=3", "--exit-on-error", "--dbname", url(p.addr(), "restored"), "dump")
		})
		same(t, "the restored database", db.dump(db.Addr(), "restored"), direct)
	})
}
