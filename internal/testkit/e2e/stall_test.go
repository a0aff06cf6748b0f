//go:build slow && unix

package e2e

import (
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// stalledHeap is room for one connection's codec and buffers.
const stalledHeap = 8 << 20

// checkStall waits for an endless sender to stop. The proxies must then hold
// little, and serve other clients.
func (db *database) checkStall(p *pair, sent *atomic.Int64) {
	eventually(db.t, "the sender to stop", func() bool {
		before := sent.Load()
		time.Sleep(500 * time.Millisecond)
		return before > 1<<20 && sent.Load() == before
	})
	for _, proxy := range []*proxy{p.connect, p.serve} {
		heap := proxy.usage().Heap
		db.t.Logf("%s holds %d bytes after %d were sent", proxy.name(), heap, sent.Load())
		if heap > stalledHeap {
			db.t.Errorf("data piles up in %s", proxy.name())
		}
	}
	db.checkOrders(p)
}

func TestStalledClientStopsTheServer(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		back := newRelay(t)
		back.pointAt(db.Addr())
		p := startPair(db, m, route{upstream: back.addr()})
		c := db.dial(p.addr())
		endless := batch{rows: math.MaxInt32}
		results := c.Exec(c.ctx, endless.all())
		db.checkStall(p, &back.down)
		db.awaitTrue(db.Addr(), "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'ClientWrite'")

		pgtest.Check(t, c.CancelRequest(c.ctx))
		got := newReceipt()
		if err := readResults(results, got); sqlstate(err) != "57014" || got.rows == 0 || !got.isFrom(endless) {
			t.Errorf("%d rows ended with %v; they are right: %t", got.rows, err, got.isFrom(endless))
		}
	})
}

func TestStalledServerStopsTheClient(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		db.query(db.Addr(), copiedTable)
		p := startPair(db, m, route{})
		holder := db.dial(db.Addr())
		pgtest.Check(t, holder.Exec(holder.ctx, "SELECT pg_advisory_lock(1)").Close())

		c := db.dial(p.addr())
		source := new(endlessRows)
		copied := make(chan error, 1)
		go func() {
			_, err := c.CopyFrom(c.ctx, source, copyIn+" WHERE i > 1 OR pg_advisory_lock(1) IS NOT NULL")
			copied <- err
		}()
		db.checkStall(p, &p.front.up)

		source.ended.Store(true)
		holder.close()
		pgtest.Check(t, <-copied)
		same(t, fmt.Sprint("the checksum of ", source.rows, " rows"), db.copiedChecksums()[source.id], source.checksum())
	})
}

// endlessRows is a batch that grows as it is read.
type endlessRows struct {
	batch
	ended atomic.Bool
}

func (r *endlessRows) Read(p []byte) (int, error) {
	if r.ended.Load() {
		return 0, io.EOF
	}
	const longestRow = 200
	text := p[:0]
	for len(p)-len(text) >= longestRow {
		r.rows++
		text = r.appendRow(text, r.rows)
	}
	return len(text), nil
}
