package measure

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

type database struct {
	measured *Database
	conn     *pgconn.PgConn
}

func (db database) value(t *testing.T, sql string) string {
	t.Helper()
	results, err := db.conn.Exec(t.Context(), sql).ReadAll()
	pgtest.Check(t, err)
	return string(results[len(results)-1].Rows[0][0])
}

func TestQuery(t *testing.T) {
	measured, err := ParseConninfo(pgtest.Start(t, pgtest.Options{Password: "secret", TLS: true}).ConnString())
	pgtest.Check(t, err)
	conn, err := measured.connect(t.Context())
	pgtest.Check(t, err)
	defer conn.Close(t.Context())
	db := database{measured, conn}
	db.value(t, "CREATE TABLE orders AS SELECT i, 'customer ' || i % 100 AS who FROM generate_series(1, 20000) i; SELECT 1")

	t.Run("results", db.testResults)
	t.Run("refusals", db.testRefusals)
	t.Run("runs once", db.testRunsOnce)
	t.Run("several", db.testSeveral)
	t.Run("cancel", db.testCancel)
}

func (db database) testResults(t *testing.T) {
	for _, sql := range []string{
		"SELECT * FROM orders",
		"table orders; -- a comment after the semicolon\n",
		"COPY orders TO STDOUT (FORMAT csv, HEADER)",
		"COPY orders TO STDOUT (FORMAT binary)",
	} {
		var steps []Progress
		report, err := Query(t.Context(), db.measured, []string{sql}, func(p Progress) { steps = append(steps, p) })
		pgtest.Check(t, err)
		if want := (Progress{20000, report.Plain.Bytes}); report.Rows != want.Rows || len(steps) < 2 || steps[len(steps)-1] != want {
			t.Errorf("%s: %d rows, with the progress %v", sql, report.Rows, steps)
		}
		for _, result := range report.Compressed {
			if report.ratio(result) < 2 {
				t.Errorf("%s: %+v of %d bytes", sql, result, report.Plain.Bytes)
			}
		}
	}
}

func (db database) testRefusals(t *testing.T) {
	for sql, want := range map[string]string{
		" ;\n":                       "the query is empty",
		"SELEC 1":                    `syntax error at or near "SELEC"`,
		"DELETE FROM orders":         "read-only transaction",
		"COPY orders FROM STDIN":     "read-only transaction",
		"COMMIT; DELETE FROM orders": "give one statement",
		"DO 'BEGIN COMMIT; DELETE FROM orders; END'":    "invalid transaction termination",
		"SELECT 1 / (19000 - i) FROM orders":            "division by zero",
		"SELECT repeat('x', 100000)::int":               "invalid input syntax",
		"SELECT pg_terminate_backend(pg_backend_pid())": "terminating connection",
	} {
		if _, err := Query(t.Context(), db.measured, []string{sql}, func(Progress) {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %.200v, want %q", sql, err, want)
		}
	}
	if left := db.value(t, "SELECT count(*) FROM orders"); left != "20000" {
		t.Errorf("%s rows are left", left)
	}
}

func (db database) testRunsOnce(t *testing.T) {
	notices := 0
	db.measured.login.OnNotice = func(*pgconn.PgConn, *pgconn.Notice) { notices++ }
	report, err := Query(t.Context(), db.measured, []string{"DO $$BEGIN RAISE NOTICE '%', repeat('x', 10000); END$$"}, func(Progress) {})
	pgtest.Check(t, err)
	// The driver would hear the notice of any run but the measured one.
	if size := report.Plain.Bytes; notices != 0 || size < 10000 || size >= 20000 {
		t.Errorf("%d notices outside a reply of %d bytes", notices, size)
	}
}

func (db database) testSeveral(t *testing.T) {
	const lookup = "SELECT * FROM orders WHERE i = 7"
	once, err := Query(t.Context(), db.measured, []string{lookup}, func(Progress) {})
	pgtest.Check(t, err)
	twice, err := Query(t.Context(), db.measured, []string{lookup, lookup}, func(Progress) {})
	pgtest.Check(t, err)
	if twice.Rows != 2 || twice.Plain.Bytes != 2*once.Plain.Bytes || twice.Compressed[0].Bytes >= 2*once.Compressed[0].Bytes {
		t.Errorf("the second reply must gain from the first: %+v, and twice %+v", once, twice)
	}
	for _, first := range []string{"COMMIT", "SET TRANSACTION READ WRITE", "SET default_transaction_read_only = off"} {
		_, err := Query(t.Context(), db.measured, []string{first, "DELETE FROM orders", "COMMIT"}, func(Progress) {})
		if err == nil || !strings.Contains(err.Error(), "statement 2: ERROR: cannot execute DELETE in a read-only") {
			t.Errorf("after %s: %v", first, err)
		}
	}
}

func (db database) testCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failure := make(chan error)
	go func() {
		_, err := Query(ctx, db.measured, []string{"SELECT pg_sleep(3600)"}, func(Progress) {})
		failure <- err
	}()
	awaitSleepers := func(want string) {
		for db.value(t, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") != want {
			time.Sleep(5 * time.Millisecond)
		}
	}
	awaitSleepers("1")
	cancel()
	if err := <-failure; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	awaitSleepers("0") // closing the socket alone would leave it asleep
}
