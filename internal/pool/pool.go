// Package pool lends large objects to connections for as long as they are busy.
//
// It stands in for sync.Pool, which keeps any amount of memory until the
// collector has run twice: on an idle server, for minutes.
package pool

import (
	"slices"
	"sync"
	"time"
)

const (
	capacity = 64
	// An entry is dropped after one to two periods without a taker.
	sweepPeriod = 1500 * time.Millisecond
)

// A Pool is a bounded free list whose entries expire. The zero Pool is empty
// and ready for concurrent use.
type Pool[T any] struct {
	mu       sync.Mutex
	free     []T
	stale    int // entries at the bottom of free that nobody took since the last sweep
	sweeping bool
}

// Get takes the most recently used entry, if there is one.
func (p *Pool[T]) Get() (entry T, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	top := len(p.free) - 1
	if top < 0 {
		return entry, false
	}
	entry = p.free[top]
	clear(p.free[top:]) // or the list would keep the entry from the collector
	p.free = p.free[:top]
	p.stale = min(p.stale, top)
	return entry, true
}

// Put offers an entry for reuse.
func (p *Pool[T]) Put(entry T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) < capacity {
		p.free = append(p.free, entry)
	}
	if !p.sweeping {
		p.sweeping = true
		p.stale = len(p.free)
		time.AfterFunc(sweepPeriod, p.sweep)
	}
}

func (p *Pool[T]) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = slices.Delete(p.free, 0, p.stale)
	p.stale = len(p.free)
	p.sweeping = p.stale > 0
	if p.sweeping {
		time.AfterFunc(sweepPeriod, p.sweep)
	}
}

// A Group holds a Pool for each kind of entry. The zero Group is ready for
// concurrent use.
type Group[K comparable, T any] struct {
	mu    sync.Mutex
	pools map[K]*Pool[T]
}

// Of returns the Pool for one kind.
func (g *Group[K, T]) Of(kind K) *Pool[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pools == nil {
		g.pools = map[K]*Pool[T]{}
	}
	if g.pools[kind] == nil {
		g.pools[kind] = new(Pool[T])
	}
	return g.pools[kind]
}
