//go:build linux

package main

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime counts all threads, so that work which is left to the collector or to
// another goroutine is not free.
func cpuTime() time.Duration { return readClock(unix.CLOCK_PROCESS_CPUTIME_ID) }

func readClock(id int32) time.Duration {
	var now unix.Timespec
	must(unix.ClockGettime(id, &now))
	return time.Duration(now.Nano())
}

// A cost is the CPU time that each end spends.
type cost struct{ write, read time.Duration }

func (c cost) total() time.Duration { return c.write + c.read }

// A trial does some work once.
type trial func() cost

// meanCost repeats a short trial until the clock's own error no longer matters.
func (t trial) meanCost() cost {
	const leastTime = 10 * time.Millisecond
	var sum cost
	var runs time.Duration
	for sum.total() < leastTime {
		c := t()
		sum.write += c.write
		sum.read += c.read
		runs++
	}
	return cost{write: sum.write / runs, read: sum.read / runs}
}

// leastCosts runs the trials in turn, several times over, and returns the least
// cost of each, since noise only ever adds to a cost. Each pass starts with another trial.
func (b *bench) leastCosts(trials []trial) []cost {
	if b.options.passes == 0 {
		must(errors.New("this section measures speed, so -passes must be at least 1"))
	}
	runtime.GC()
	least := slices.Repeat([]cost{{write: math.MaxInt64, read: math.MaxInt64}}, len(trials))
	for pass := range b.options.passes {
		for turn := range trials {
			must(b.ctx.Err())
			i := (pass + turn) % len(trials)
			c := trials[i].meanCost()
			least[i].write = min(least[i].write, c.write)
			least[i].read = min(least[i].read, c.read)
		}
	}
	return least
}

// speedup says how many times as fast as the baseline something is.
func speedup(took, baseline time.Duration) float64 { return baseline.Seconds() / took.Seconds() }

func megabytesPerSecond(size int, took time.Duration) float64 {
	return float64(size) / 1e6 / took.Seconds()
}

// samples are the results of one route's rounds, from the lowest to the highest.
type samples []float64

func (s samples) least() float64  { return s[0] }
func (s samples) median() float64 { return s[len(s)/2] }

// takeTurns measures each route in turn, several times over, and returns a
// summary of each route's results. Taking turns spreads a noisy spell over all
// the routes, and each round starts with another one.
func takeTurns[Route any](b *bench, rounds int, routes []Route, measure func(Route) float64, summary func(samples) float64) []float64 {
	results := make([]samples, len(routes))
	for round := range rounds {
		for turn := range routes {
			must(b.ctx.Err())
			i := (round + turn) % len(routes)
			results[i] = append(results[i], measure(routes[i]))
		}
	}
	summaries := make([]float64, len(routes))
	for i, all := range results {
		slices.Sort(all)
		summaries[i] = summary(all)
	}
	return summaries
}

func (b *bench) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-b.ctx.Done():
		must(b.ctx.Err())
	}
}

// meanOf is the geometric mean of a figure of each item.
func meanOf[T any](items []T, figure func(T) float64) float64 {
	var values []float64
	for _, item := range items {
		values = append(values, figure(item))
	}
	return geometricMean(values)
}

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
