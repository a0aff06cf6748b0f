//go:build slow && unix

package e2e

import (
	"encoding/json"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// Package measure checks the compressed bytes of -c against the writer.
func TestMeasureCountsWhatPsqlReceives(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	measure := db.start(pgpress, "measure", url(db.Addr(), pgtest.Database), "-c", allOrders, "--json")
	var report struct {
		Rows       int
		PlainBytes int64 `json:"plain_bytes"`
	}
	pgtest.Check(t, json.Unmarshal([]byte(measure.succeed()), &report))

	direct := newRelay(t)
	direct.pointAt(db.Addr())
	db.query(direct.addr(), allOrders)
	once := direct.down.Swap(0)
	db.query(direct.addr(), allOrders, allOrders)
	if reply := direct.down.Load() - once; report.Rows != 20000 || report.PlainBytes != reply {
		t.Errorf("got %+v, want 20000 rows in %d bytes", report, reply)
	}
	if progress := measure.stderr.String(); progress != "" {
		t.Errorf("%q, though there is no terminal", progress)
	}
}
