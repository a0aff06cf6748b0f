//go:build linux

package main

import (
	"bytes"
	"runtime"
	"slices"
)

// scaling compares a reply with one that has ten times the rows, and with one
// whose row is ten times the size.
func (b *bench) scaling(r *report) {
	_, each := splitResult(firstRows(b.reply("orders"), 4_000_000)) // longer than any default window
	rows := slices.Concat(each...)
	for _, c := range []struct {
		what         string
		small, large []byte
	}{
		{"10 × the rows", asReply(rows), asReply(bytes.Repeat(rows, 10))},
		{"10 × the row size", asReply(hugeRow(rows, len(rows))), asReply(hugeRow(rows, 10*len(rows)))},
	} {
		for _, m := range b.modes {
			r.check(m.name+": "+c.what+", times the CPU time", "%.2f", b.timeFactor(m, c.small, c.large), atMost(11))
			r.check(m.name+": "+c.what+", whole KiB more memory", "%.0f", float64(furtherMemory(m, c.small, c.large)/kib), atMost(0))
		}
	}
}

func (b *bench) timeFactor(m mode, small, large []byte) float64 {
	s := newSession(m, framed(), atEndOfReply)
	defer s.close()
	// Ten small replies take as long as the large one, and so meet as much noise.
	tenSmall := slices.Repeat(download(small), 10)
	oneLarge := download(large)
	costs := b.leastCosts([]trial{
		func() cost { return s.time(tenSmall) },
		func() cost { return s.time(oneLarge) },
	})
	return 10 * costs[1].total().Seconds() / costs[0].total().Seconds()
}

// furtherMemory returns a bound on how far the peak of memory rose: all that the
// large reply allocates once the small one, and smaller ones, have been carried.
func furtherMemory(m mode, small, large []byte) uint64 {
	s := newSession(m, framed(), atEndOfReply)
	defer s.close()
	s.wires[server].Grow(2 * len(large)) // the network is not what is measured
	talk := download(large)
	// The codec libraries' pools refill on each processor, and after a collection.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	runtime.GC()
	// The last wrapper borrows a buffer to suit its size, so bring up every size.
	for size := kib; size < mib; size *= 2 {
		s.carry(download(asReply(hugeRow(small[:size], size))))
	}
	s.carry(download(small))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s.carry(talk)
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
