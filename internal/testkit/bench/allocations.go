//go:build linux

package main

import (
	"runtime"
	"strings"
)

// allocations counts what the writer and the reader allocate for a warm query.
func (b *bench) allocations(r *report) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	replies := [][]byte{b.reply("accounts_100"), asReply(firstRows(b.reply("orders"), 1_000_000))}
	for _, m := range b.modes {
		var ours, codecs int
		for _, reply := range replies {
			own, codec := countAllocations(m, reply)
			ours, codecs = max(ours, own), max(codecs, codec)
		}
		r.check(m.name+": allocations in pgpress", "%.0f", float64(ours), atMost(0))
		r.check(m.name+": allocations in the codec library", "%.0f", float64(codecs), target{})
	}
}

// countAllocations rounds down, as testing.AllocsPerRun does, since the runtime
// and the pools' timers allocate now and then.
func countAllocations(m mode, reply []byte) (ours, codec int) {
	const runs = 50
	s, buffer := newSession(m, framed()), make([]byte, readSize)
	defer s.close()
	s.carry(reply, buffer)
	var before, after runtime.MemStats
	codec = -codecAllocations()
	runtime.ReadMemStats(&before)
	for range runs {
		s.carry(reply, buffer)
	}
	runtime.ReadMemStats(&after)
	codec += codecAllocations()
	return max(int(after.Mallocs-before.Mallocs)-codec, 0) / runs, codec / runs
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
	for frames := runtime.CallersFrames(stack); ; {
		frame, more := frames.Next()
		if owner, ok := strings.CutPrefix(frame.Function, "github.com/"); ok || !more {
			return ok && !strings.HasPrefix(owner, "pgpress/")
		}
	}
}
