//go:build slow && unix

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

var soakMishaps = flag.Int("soak.mishaps", 3, "how many mishaps each proxy outlives in TestSoak; there are five kinds")

const (
	soakConnections = 200
	// A mishap strikes after this many operations, with all connections open.
	operationsBeforeMishap = 300
	// A connection that no mishap has ended stops after this many.
	mostOperations = 100
)

type mishap struct {
	name   string
	strike func()
}

// A soak has the counts of one mode's run.
type soak struct {
	t    *testing.T
	db   *database
	pair *pair
	back *relay // between serve and the database

	batches, completed, rows, interrupted atomic.Int64
	copies                                sync.Map // for each batch that may be stored: was it acknowledged?
}

// Each proxy in turn outlives all the mishaps, the other's restarts among them,
// so that whatever it leaks adds up.
func TestSoak(t *testing.T) {
	t.Parallel()
	inModes(t, costlyModes(), func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{Settings: map[string]string{"max_connections": "210"}})
		db.query(db.Addr(), copiedTable)
		s := &soak{t: t, db: db, back: newRelay(t)}
		s.back.pointAt(db.Addr())
		r := route{upstream: s.back.addr()}
		if m.keepsFrames {
			// Beyond its budget serve may send plain, and the saving would depend on the load.
			r.serveFlags = []string{fmt.Sprintf("--max-memory=%dMB", 2*soakConnections)}
		}
		s.pair = startPair(db, m, r)

		s.pair.savesDownstream(0.5, func() {
			s.outlive(s.pair.connect, s.pair.front, s.pair.serve)
			s.outlive(s.pair.serve, s.back, s.pair.connect)
		})
		s.checkTable()
		t.Logf("%d operations completed, %d were interrupted, %d rows checked", s.completed.Load(), s.interrupted.Load(), s.rows.Load())
	})
}

func (s *soak) outlive(survivor *proxy, outerLink *relay, other *proxy) {
	mishaps := []mishap{
		{"the middle link is cut", s.pair.middle.cut},
		{other.name() + " is killed", func() { other.restart(syscall.SIGKILL) }},
		{"the database restarts", s.restartDatabase},
		{"the outer link of " + survivor.name() + " is cut", outerLink.cut},
		{other.name() + " is shut down", func() { other.restart(syscall.SIGINT) }},
	}
	before := survivor.usage()
	for i := range *soakMishaps {
		m := mishaps[i%len(mishaps)]
		s.endure(m)
		if s.t.Failed() {
			s.t.Fatalf("in the stage where %s", m.name)
		}
	}
	survivor.awaitReturn(before)
}

func (s *soak) restartDatabase() {
	s.back.pointAt("")
	pgtest.Check(s.t, s.db.Restart())
	s.back.pointAt(s.db.Addr())
}

// A stage is the life of one set of connections, from login to mishap.
type stage struct {
	*soak
	struck atomic.Bool
}

func (s *soak) endure(m mishap) {
	var working sync.WaitGroup
	defer working.Wait()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()

	s.db.awaitNoClients()
	st := &stage{soak: s}
	due := s.completed.Load() + operationsBeforeMishap
	interrupted := s.interrupted.Load()
	for _, c := range s.logIn(ctx) {
		working.Go(func() { st.work(c) })
	}
	eventually(s.t, "enough operations", func() bool { return s.completed.Load() >= due || s.t.Failed() })
	st.struck.Store(true)
	m.strike()
	working.Wait()
	if ctx.Err() != nil {
		s.t.Error("a connection hung")
	} else if s.interrupted.Load() == interrupted {
		s.t.Error("the mishap interrupted nothing")
	}
}

func (s *soak) logIn(ctx context.Context) []client {
	clients := make([]client, soakConnections)
	var all sync.WaitGroup
	for i := range clients {
		all.Go(func() {
			var err error
			clients[i], err = dial(ctx, s.pair.addr())
			if err != nil {
				s.t.Error(err)
			}
		})
	}
	all.Wait()
	if s.t.Failed() {
		s.t.FailNow()
	}
	return clients
}

func (s *stage) work(c client) {
	defer c.close()
	for range mostOperations {
		id := s.batches.Add(1)
		random := rand.New(rand.NewPCG(uint64(id), 0))
		// From a row that goes plain to a result of several segments.
		b := batch{id: int(id), rows: 1 + random.IntN(1<<random.IntN(13))}
		if !s.try(c, operations[random.IntN(len(operations))], b) {
			return
		}
	}
}

// try reports whether the connection can go on.
func (s *stage) try(c client, op operation, b batch) bool {
	got := newReceipt()
	err := op.run(c, b, got)
	if op.stores {
		s.copies.Store(b, err == nil)
	}
	s.rows.Add(int64(got.rows))
	switch {
	case !got.isFrom(b):
		s.t.Errorf("%s of %+v: the %d rows that arrived have the wrong checksum", op.name, b, got.rows)
	case op.endedAsMeant(err) && (got.rows == b.rows || got.rows > b.rows && op.name == "cancel"):
		s.completed.Add(1)
		return true
	case s.struck.Load() && isDisconnection(err):
		s.interrupted.Add(1)
	default:
		s.t.Errorf("%s of %+v ended after %d rows with %v", op.name, b, got.rows, err)
	}
	return false
}

// isDisconnection excludes what a damaged stream would cause, such as 08P01.
func isDisconnection(err error) bool {
	code := sqlstate(err)
	return err != nil && (code == "" || code == "08006" || strings.HasPrefix(code, "57P"))
}

// checkTable allows a COPY whose acknowledgement was lost to be whole or absent.
func (s *soak) checkTable() {
	stored := s.db.copiedChecksums()
	acknowledged := 0
	for key, value := range s.copies.Range {
		b := key.(batch)
		wasAcknowledged := value.(bool)
		if checksum, found := stored[b.id]; (found || wasAcknowledged) && checksum != b.checksum() {
			s.t.Errorf("%+v has the checksum %q in the table; acknowledged: %t", b, checksum, wasAcknowledged)
		}
		delete(stored, b.id)
		if wasAcknowledged {
			acknowledged++
		}
	}
	if len(stored) > 0 || acknowledged == 0 {
		s.t.Errorf("the table holds %d batches that failed or were never sent; %d were acknowledged", len(stored), acknowledged)
	}
	s.t.Logf("%d acknowledged COPYs checked in the table", acknowledged)
}
