package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

// keepMemorySmall tunes the collector for a proxy, until ctx ends.
//
// The heap is mostly large buffers without pointers, so collecting it often costs little.
// Left alone, Go would keep the memory of a crowd for minutes after it has gone.
func keepMemorySmall(ctx context.Context) {
	const (
		gcPercent    = 25
		returnPeriod = 15 * time.Second
		worthKeeping = 16 << 20
	)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	ticker := time.NewTicker(returnPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		if stats.HeapSys-stats.HeapReleased+stats.StackSys > worthKeeping {
			debug.FreeOSMemory()
		}
	}
}
