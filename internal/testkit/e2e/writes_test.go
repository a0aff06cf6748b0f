//go:build slow && unix

package e2e

import (
	_ "embed"
	"fmt"
	"os/exec"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// debianPython is the one that sees Debian's packages.
const debianPython = "/usr/bin/python3"

var (
	//go:embed testdata/Loader.java
	jdbcLoader string
	//go:embed testdata/loader.py
	pythonLoader string
)

// A loader copies the table orders into the table loaded, by transactions of 1,000 rows. It
// returns a line with the SQLSTATE of each that fails.
type loader func(db *database, addr string) string

func loadWithPgx(db *database, addr string) (failures string) {
	ctx := db.t.Context()
	conn, err := pgx.Connect(ctx, url(addr, pgtest.Database))
	pgtest.Check(db.t, err)
	defer conn.Close(ctx)
	result, _ := conn.Query(ctx, allOrders)
	rows, err := pgx.CollectRows(result, pgx.CollectableRow.Values)
	pgtest.Check(db.t, err)
	for some := range slices.Chunk(rows, 1000) {
		var inserts pgx.Batch
		for _, row := range some {
			inserts.Queue("INSERT INTO loaded VALUES ($1, $2, $3, $4, $5, $6)", row...)
		}
		if err := conn.SendBatch(ctx, &inserts).Close(); err != nil {
			failures += sqlstate(err) + "\n"
		}
	}
	return failures
}

func loadWithJDBC(options string) loader {
	return func(db *database, addr string) string {
		needJDBC(db.t)
		db.writeFile("Loader.java", jdbcLoader)
		return db.run("java", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp", jdbcDriver, "Loader.java",
			"jdbc:postgresql://"+addr+"/"+pgtest.Database+options, pgtest.User, password)
	}
}

func loadWithPython(way string) loader {
	return func(db *database, addr string) string {
		if exec.Command(debianPython, "-c", "import django, psycopg2").Run() != nil {
			pgtest.Check(db.t, fmt.Errorf("%w: on Debian run: apt-get install python3-django python3-psycopg2", pgtest.ErrMissing))
		}
		return db.run(debianPython, "-c", pythonLoader, way, url(addr, pgtest.Database))
	}
}

func TestBatchWritesLoadWhatTheyLoadDirectly(t *testing.T) {
	t.Parallel()
	for name, load := range map[string]loader{
		"pgx":                     loadWithPgx,
		"JDBC":                    loadWithJDBC(""),
		"JDBC, rewritten":         loadWithJDBC("?reWriteBatchedInserts=true"),
		"psycopg2 execute_values": loadWithPython("execute_values"),
		"psycopg2 execute_batch":  loadWithPython("execute_batch"),
		"Django":                  loadWithPython("bulk_create"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := startDatabase(t, pgtest.Options{})
			outcome := func(addr string) string {
				db.query(db.Addr(), "DROP TABLE IF EXISTS loaded", "CREATE TABLE loaded (LIKE orders, CHECK (id <> 4711))")
				same(t, "the failures", load(db, addr), "23514\n")
				return db.query(db.Addr(), "SELECT * FROM loaded ORDER BY id")
			}
			p := startPair(db, modes[0], route{})
			p.savesUpstream(0.08, func() { same(t, "the table", outcome(p.addr()), outcome(db.Addr())) })
		})
	}
}
