//go:build linux

package main

import (
	"math"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime counts all threads, so that work which is left to the collector or to
// another goroutine is not free.
func cpuTime() time.Duration {
	var now unix.Timespec
	must(unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now))
	return time.Duration(now.Nano())
}

// bestCPU runs the tasks in turn, several times over, and returns the least CPU
// time of each in seconds. Noise only ever adds to that.
func bestCPU(tasks ...func() error) []float64 {
	const passes, leastPass = 9, 10 * time.Millisecond
	runtime.GC()
	best := make([]float64, len(tasks))
	for pass := range passes {
		for i, task := range tasks {
			runs, start, spent := 0, cpuTime(), time.Duration(0)
			// Doubling keeps the clock, which is a system call, out of short tasks.
			for batch := 1; spent < leastPass; batch = runs {
				for range batch {
					must(task())
				}
				runs, spent = runs+batch, cpuTime()-start
			}
			if each := spent.Seconds() / float64(runs); pass == 0 || each < best[i] {
				best[i] = each
			}
		}
	}
	return best
}

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
