// Package resource shares memory and processors among connections.
package resource

import "sync/atomic"

// A Budget accounts for the memory that many connections hold. It is safe for
// concurrent use. A nil Budget has no limit.
type Budget struct {
	limit int64
	used  atomic.Int64

	cheaper atomic.Int64
	plain   atomic.Int64
}

// NewBudget returns a Budget of so many bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// FitsEasily reports whether there is room, and a quarter of the Budget to spare. A costly
// level leaves that to the cheap ones, each of which serves a connection with far less.
func (b *Budget) FitsEasily(size int) bool {
	if b == nil {
		return true
	}
	used := b.used.Load()
	return used+int64(size) <= b.limit-b.limit/4 || used == 0 && int64(size) <= b.limit
}

// Fits reports whether Reserve would succeed now.
func (b *Budget) Fits(size int) bool { return b == nil || b.used.Load()+int64(size) <= b.limit }

// Overdraw takes memory that is in use already, whether or not there is enough.
func (b *Budget) Overdraw(size int) { b.used.Add(int64(size)) }

// Reserve takes memory from the Budget, if there is enough.
func (b *Budget) Reserve(size int) bool {
	if b == nil {
		return true
	}
	for {
		used := b.used.Load()
		if used+int64(size) > b.limit {
			return false
		}
		if b.used.CompareAndSwap(used, used+int64(size)) {
			return true
		}
	}
}

// Release gives back what was reserved.
func (b *Budget) Release(size int) {
	if b != nil {
		b.used.Add(-int64(size))
	}
}

// CountCheaper counts plain bytes that were compressed less well for lack of memory.
func (b *Budget) CountCheaper(n int) {
	if b != nil {
		b.cheaper.Add(int64(n))
	}
}

// CountPlain counts bytes that were not compressed for lack of memory.
func (b *Budget) CountPlain(n int) {
	if b != nil {
		b.plain.Add(int64(n))
	}
}

// Counts are a Budget's reading, in bytes.
type Counts struct {
	Limit        int64
	InUse        int64
	CheaperBytes int64
	PlainBytes   int64
}

// Counts returns the current reading.
func (b *Budget) Counts() Counts {
	return Counts{Limit: b.limit, InUse: b.used.Load(), CheaperBytes: b.cheaper.Load(), PlainBytes: b.plain.Load()}
}
