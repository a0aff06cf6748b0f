//go:build linux

package main

import (
	"bytes"
	"runtime"
)

// scaling compares a reply with one that has ten times the rows, and with one
// whose row is ten times the size.
func (b *bench) scaling(r *report) {
	rows := firstRows(b.reply("orders"), 4_000_000) // longer than any default window
	for _, c := range []struct {
		what         string
		small, large []byte
	}{
		{"10 × the rows", asReply(rows), asReply(bytes.Repeat(rows, 10))},
		{"10 × the row size", asReply(hugeRow(rows, len(rows))), asReply(hugeRow(rows, 10*len(rows)))},
	} {
		for _, m := range b.modes {
			must(b.ctx.Err())
			time, memory := scale(m, c.small, c.large)
			r.check(m.name+": "+c.what+", times the CPU time", "%.2f", time, atMost(11))
			r.check(m.name+": "+c.what+", whole KiB more memory", "%.0f", float64(memory/kib), atMost(0))
		}
	}
}

// scale returns a bound on how far the peak of memory rose: all that the large
// reply allocates once the small one, and smaller ones, have been carried.
func scale(m mode, small, large []byte) (time float64, memory uint64) {
	s, buffer := newSession(m, framed()), make([]byte, readSize)
	defer s.close()
	// The codec libraries' pools refill on each processor, and after a collection.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	runtime.GC()
	// The last wrapper borrows a buffer to suit its size, so bring up every size.
	for size := kib; size < mib; size *= 2 {
		s.carry(asReply(hugeRow(small[:size], size)), buffer)
	}
	s.carry(small, buffer)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s.carry(large, buffer)
	runtime.ReadMemStats(&after)
	// Ten small replies take as long as the large one, and so meet as much noise.
	seconds := bestCPU(3, func() error {
		for range 10 {
			s.carry(small, buffer)
		}
		return nil
	}, func() error {
		s.carry(large, buffer)
		return nil
	})
	return 10 * seconds[1] / seconds[0], after.TotalAlloc - before.TotalAlloc
}
