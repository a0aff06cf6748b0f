package resource

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"time"
)

// A Queue gives out turns for bulk work, so that short replies never wait behind that work. Go looks
// for connections that have input only when a processor has nothing else to run, or every 10 ms. So
// there is one turn fewer than there are processors.
//
// Turns are fair in time: the next goes to the Account that has had the least.
type Queue struct {
	mu      sync.Mutex
	free    int
	waiting []*Account // by their clocks
	clock   time.Duration
}

// Each direction has its own Queue, so that a process which holds both ends of a
// connection can compress and decompress at once.
var (
	Encoding = NewQueue(max(runtime.GOMAXPROCS(0)-1, 1))
	Decoding = NewQueue(max(runtime.GOMAXPROCS(0)-1, 1))
)

// NewQueue returns a Queue with so many turns.
func NewQueue(turns int) *Queue { return &Queue{free: turns} }

// An Account is one user of a Queue. The zero Account is ready.
type Account struct {
	// clock adds up its turns. It never lags the Queue's, so that nobody saves up time by being idle.
	clock     time.Duration
	began     time.Time
	lastTurn  time.Duration
	restUntil time.Time
	granted   chan struct{}
}

// Wait waits for a turn. The caller must not block on I/O before it calls Done.
func (q *Queue) Wait(a *Account) {
	time.Sleep(time.Until(a.restUntil))
	q.mu.Lock()
	a.clock = max(a.clock, q.clock)
	if q.free > 0 {
		q.free--
		q.clock = a.clock
		q.mu.Unlock()
	} else {
		if a.granted == nil {
			a.granted = make(chan struct{}, 1)
		}
		behind, _ := slices.BinarySearchFunc(q.waiting, a.clock+1, func(w *Account, clock time.Duration) int { return cmp.Compare(w.clock, clock) })
		q.waiting = slices.Insert(q.waiting, behind, a)
		q.mu.Unlock()
		<-a.granted
	}
	a.began = time.Now()
}

// Done ends a turn.
func (q *Queue) Done(a *Account) {
	now := time.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	a.lastTurn = now.Sub(a.began)
	a.clock += a.lastTurn
	if len(q.waiting) == 0 {
		q.free++
		return
	}
	next := q.waiting[0]
	q.waiting = slices.Delete(q.waiting, 0, 1)
	q.clock = next.clock
	// A user with short turns leaves the Queue after each, to write. Unless one with long
	// turns rests meanwhile, the two would only alternate.
	if next.lastTurn > 0 && a.lastTurn > 2*next.lastTurn {
		a.restUntil = now.Add(min(a.lastTurn-next.lastTurn, time.Second))
	}
	next.granted <- struct{}{}
}
