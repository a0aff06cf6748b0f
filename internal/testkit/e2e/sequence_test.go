//go:build slow && unix

package e2e

import (
	"fmt"
	"maps"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// No operation may leave a frame, a buffer or a COPY state that upsets the next.
func TestEveryOrderedPairOfOperations(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		p := startPair(db, m, route{})
		db.query(db.Addr(), copiedTable)
		want := db.runEveryPair(db.Addr())
		stored := db.copiedChecksums()

		db.query(db.Addr(), "TRUNCATE copied")
		p.savesDownstream(0.5, func() { same(t, "outcomes", db.runEveryPair(p.addr()), want) })
		if got := db.copiedChecksums(); len(got) == 0 || !maps.Equal(got, stored) {
			t.Errorf("the table holds %v, want %v", got, stored)
		}
	})
}

// runEveryPair gives each pair a connection, and describes all that happened.
func (db *database) runEveryPair(addr string) (outcomes string) {
	b := batch{rows: 1000}
	for _, first := range operations {
		for _, second := range operations {
			c := db.dial(addr)
			for _, op := range []operation{first, second} {
				b.id++
				got := newReceipt()
				err := op.run(c, b, got)
				if !op.endedAsMeant(err) || !got.isFrom(b) {
					db.t.Fatalf("%s, then %s: %s ended with %v; its rows are right: %t", first.name, second.name, op.name, err, got.isFrom(b))
				}
				// How many rows outrun a cancel request is chance.
				outcomes += fmt.Sprintf("%s: %d rows, %v, status %c\n", op.name, min(got.rows, b.rows), err, c.TxStatus())
			}
			c.close()
		}
	}
	return outcomes
}
