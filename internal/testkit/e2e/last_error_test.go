//go:build slow && unix

package e2e

import (
	"fmt"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// The server closes right behind a FATAL. cmd/pgpress/internal/proxy tests a client that is
// still writing then.
func TestLastErrorArrives(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		p := startPair(db, m, route{})
		b := batch{rows: 3000}
		check := func(when string, err error, got *receipt) {
			if sqlstate(err) != "57P01" || got.rows < b.rows || !got.isFrom(b) {
				t.Errorf("%s: %d rows ended with %v; they are right: %t", when, got.rows, err, got.isFrom(b))
			}
		}

		c := db.dial(p.addr())
		got := newReceipt()
		terminate := func() error {
			db.query(db.Addr(), fmt.Sprintf("SELECT pg_terminate_backend(%d)", c.PID()))
			return nil
		}
		check("in a result", c.interrupt(b, got, terminate), got)

		c = db.dial(p.addr())
		got = newReceipt()
		last := b.all() + "; SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(60)"
		check("right behind a result", readResults(c.Exec(c.ctx, last), got), got)

		c = db.dial(p.addr())
		got = newReceipt()
		pgtest.Check(t, c.query(b, got))
		pgtest.Check(t, db.Stop())
		check("while idle", c.WaitForNotification(c.ctx), got)
	})
}
