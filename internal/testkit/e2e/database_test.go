//go:build slow && unix

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

const password = "correct-horse"

// ordersQuery yields some 2 MB of rows that zstd brings to about a fifth.
const ordersQuery = `SELECT i AS id, hashint4(i) % 20000 AS customer,
	(ARRAY['new', 'paid', 'shipped', 'delivered'])[1 + abs(hashint4(-i)) % 4] AS status,
	timestamp '2026-01-01' + i * interval '37 seconds' AS created_at,
	'user' || abs(hashint4(i)) % 20000 || '@example.com' AS email,
	CASE WHEN i % 3 = 0 THEN E'Grüße,\ta "note"\nover two lines \\' END AS note
	FROM generate_series(1, 20000) i`

const allOrders = "SELECT * FROM orders ORDER BY id"

// A database is a cluster that demands SCRAM and has the table orders.
type database struct {
	*pgtest.Cluster
	t *testing.T
}

func startDatabase(t *testing.T, options pgtest.Options) *database {
	t.Helper()
	options.Password = password
	db := &database{pgtest.Start(t, options), t}
	db.query(db.Addr(), "CREATE TABLE orders AS "+ordersQuery)
	return db
}

// url logs in to a database at an address, which is the cluster's or leads to it.
func url(addr, name string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s", pgtest.User, password, addr, name)
}

func (db *database) command(program string, args ...string) *exec.Cmd {
	db.t.Helper()
	cmd, err := db.Command(program, args...)
	pgtest.Check(db.t, err)
	return cmd
}

func (db *database) start(program string, args ...string) *process {
	db.t.Helper()
	return start(db.t, db.command(program, args...))
}

// run returns the output of a program that must succeed.
func (db *database) run(program string, args ...string) string {
	db.t.Helper()
	return db.start(program, args...).succeed()
}

// query runs commands in one psql, and returns the bare rows.
func (db *database) query(addr string, commands ...string) string {
	db.t.Helper()
	args := []string{"-XAtq", "-vON_ERROR_STOP=1", url(addr, pgtest.Database)}
	for _, command := range commands {
		args = append(args, "-c", command)
	}
	return strings.TrimSuffix(db.run("psql", args...), "\n")
}

func (db *database) awaitTrue(addr, sql string) {
	db.t.Helper()
	eventually(db.t, sql, func() bool { return db.query(addr, sql) == "t" })
}

func (db *database) awaitNoClients() {
	db.t.Helper()
	db.awaitTrue(db.Addr(), "SELECT count(*) = 1 FROM pg_stat_activity WHERE backend_type = 'client backend'")
}

// same compares texts that are too long to print.
func same(t *testing.T, what, got, want string) {
	t.Helper()
	if want == "" {
		t.Fatalf("%s: there is nothing to compare with", what)
	}
	if got != want {
		i := 0
		for i < min(len(got), len(want)) && got[i] == want[i] {
			i++
		}
		t.Errorf("%s: %d bytes, want %d; from byte %d got %.80q, want %.80q", what, len(got), len(want), i, got[i:], want[i:])
	}
}
