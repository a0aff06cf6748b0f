//go:build slow && unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

const (
	benchClients      = 4
	benchTransactions = 50 // by each client
)

// rangeScript has results large enough to compress, which the built-in scripts
// lack. A wrong last row divides by zero.
const rangeScript = `\set first random(1, 99000)
SELECT * FROM pgbench_accounts WHERE aid BETWEEN :first AND :first + 199 ORDER BY aid \aset
\set check 1 / (CASE WHEN :aid = :first + 199 THEN 1 ELSE 0 END)
`

func (db *database) writeFile(name, text string) {
	path := filepath.Join(db.Dir, name)
	pgtest.Check(db.t, os.WriteFile(path, []byte(text), 0o644))
	pgtest.Check(db.t, os.Chmod(path, 0o644)) // whatever the umask, for the cluster's owner
}

// bench runs TPC-B and rangeScript, and checks that the books balance.
func (db *database) bench(p *pair, protocol string) {
	db.t.Helper()
	run := func(script string) {
		db.run("pgbench", "--no-vacuum", "--protocol="+protocol, script, "--client="+strconv.Itoa(benchClients),
			"--transactions="+strconv.Itoa(benchTransactions), url(p.addr(), pgtest.Database))
	}
	const history = "SELECT count(*) FROM pgbench_history"
	before := db.query(db.Addr(), history)
	run("--builtin=tpcb-like")
	got := db.query(db.Addr(), "SELECT count(*) - "+before+`,
		sum(delta) = (SELECT sum(abalance) FROM pgbench_accounts),
		sum(delta) = (SELECT sum(bbalance) FROM pgbench_branches) FROM pgbench_history`)
	same(db.t, protocol+": transactions and balances", got, fmt.Sprintf("%d|t|t", benchClients*benchTransactions))

	db.writeFile("range.sql", rangeScript)
	p.savesDownstream(0.2, func() { run("--file=range.sql") })
}

func TestPgbench(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		p := startPair(db, m, route{})
		p.savesUpstream(0.4, func() { db.run("pgbench", "--initialize", url(p.addr(), pgtest.Database)) })
		same(t, "accounts", db.query(db.Addr(), "SELECT count(*), sum(aid) FROM pgbench_accounts"), "100000|5000050000")
		for _, protocol := range []string{"simple", "extended", "prepared"} {
			db.bench(p, protocol)
		}
	})
}
