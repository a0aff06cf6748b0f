//go:build linux

package main

import (
	"runtime"
	"slices"
	"strings"

	"github.com/pgpress/pgpress/negotiate"
)

// allocations counts what the writer and the reader allocate for a warm query.
func (b *bench) allocations(r *report) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	orders := b.reply("orders")
	_, rowsInAMegabyte := splitResult(firstRows(orders, 1_000_000))
	for _, m := range b.modes {
		page := countAllocations(m, b.reply("accounts_100"))
		megabyte := countAllocations(m, asReply(firstRows(orders, 1_000_000)))
		twoMegabytes := countAllocations(m, asReply(firstRows(orders, 2_000_000)))
		r.check(m.name+": in pgpress, for a query", "%.0f", float64(max(page.ours, megabyte.ours)), m.targets.queryAllocations)
		further := float64(twoMegabytes.ours - megabyte.ours)
		r.check(m.name+": in pgpress, for each further 1,000 rows", "%.2f", 1000*further/float64(len(rowsInAMegabyte)), m.targets.rowAllocations)
		r.check(m.name+": in the codec library, for a query", "%.0f", float64(max(page.codec, megabyte.codec)), target{})
	}
}

type allocationCount struct{ ours, codec int }

// countAllocations takes the run with the fewest, since the runtime and the pools'
// timers allocate now and then.
func countAllocations(m mode, reply []byte) allocationCount {
	const runs = 50 // enough to round away what the codecs allocate after a collection
	settings := framed()
	if m.offer.Format == negotiate.NoFormat {
		settings = defaults() // framing would empty the table of repeats, so no query would be warm
	}
	s := newSession(m, settings, atEndOfReply)
	defer s.close()
	talk := download(reply)
	s.carry(talk)
	counts := make(samples, runs)
	var before, after runtime.MemStats
	codecBefore := codecAllocations()
	for i := range counts {
		runtime.ReadMemStats(&before)
		s.carry(talk)
		runtime.ReadMemStats(&after)
		counts[i] = float64(after.Mallocs - before.Mallocs)
	}
	codec := (codecAllocations() - codecBefore) / runs
	slices.Sort(counts)
	return allocationCount{ours: max(int(counts.least())-codec, 0), codec: codec}
}

// codecAllocations totals the heap profile's entries for the codec libraries.
func codecAllocations() (count int) {
	runtime.GC()
	runtime.GC() // The profile lags by up to two collections.
	var records []runtime.MemProfileRecord
	n, ok := runtime.MemProfile(nil, true)
	for !ok {
		records = make([]runtime.MemProfileRecord, n+100)
		n, ok = runtime.MemProfile(records, true)
	}
	for _, record := range records[:n] {
		if isInCodec(record.Stack()) {
			count += int(record.AllocObjects)
		}
	}
	return count
}

// isInCodec goes by the innermost caller from outside the standard library.
func isInCodec(stack []uintptr) bool {
	frames := runtime.CallersFrames(stack)
	for {
		frame, more := frames.Next()
		if owner, ok := strings.CutPrefix(frame.Function, "github.com/"); ok {
			return !strings.HasPrefix(owner, "pgpress/")
		}
		if !more {
			return false
		}
	}
}
