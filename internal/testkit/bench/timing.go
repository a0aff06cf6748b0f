//go:build linux

package main

import (
	"math"
	"runtime"
	"slices"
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
func bestCPU(passes int, tasks ...func() error) []float64 {
	const leastPass = 10 * time.Millisecond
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

// medians runs the trials in turn, several times over, and returns the median
// result of each. Taking turns spreads a noisy spell over all of them, and each
// round starts with another one.
func (b *bench) medians(rounds int, trials ...func() float64) []float64 {
	results := make([][]float64, len(trials))
	for round := range rounds {
		for turn := range trials {
			must(b.ctx.Err())
			i := (round + turn) % len(trials)
			results[i] = append(results[i], trials[i]())
		}
	}
	middles := make([]float64, len(trials))
	for i, all := range results {
		slices.Sort(all)
		middles[i] = all[rounds/2]
	}
	return middles
}

func (b *bench) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-b.ctx.Done():
		must(b.ctx.Err())
	}
}

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
