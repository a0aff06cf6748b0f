//go:build linux

package main

import (
	"net"
	"slices"
	"sync"
	"time"
)

// offMode is the pair without compression.
var offMode = mode{name: "-Z off", flags: []string{"-Z", "off"}}

// fairness times a one-row query through a pair that also carries many large results.
func (b *bench) fairness(r *report) {
	orders := b.reply("orders")
	s := script{"bulk": orders, "one": asReply(firstRows(orders, 300))}
	addrs := b.pairs(link{}, b.listen(s.serve), []mode{offMode, defaultMode})
	measure := func(addr string) float64 { return b.latencyBesideBulk(s, addr) }
	latencies := takeTurns(b, 3, addrs, measure, samples.median)
	r.check("median milliseconds under -Z off", "%.2f", latencies[0]*1000, target{})
	r.check("median milliseconds by default", "%.2f", latencies[1]*1000, target{})
	r.check("the default, as a multiple of -Z off", "%.2f", latencies[1]/latencies[0], atMost(1.5))
}

func (b *bench) latencyBesideBulk(s script, addr string) (seconds float64) {
	const (
		bulkResults = 50
		queries     = 41
	)
	var fetching sync.WaitGroup
	defer fetching.Wait()
	for range bulkResults {
		conn := b.dial(addr)
		defer conn.Close()
		logIn(conn)
		fetching.Go(func() { fetchUntilClosed(s, conn) })
	}
	conn := b.dial(addr)
	logIn(conn)
	b.sleep(time.Second)
	times := make(samples, queries)
	for i := range times {
		b.sleep(5 * time.Millisecond)
		start := time.Now()
		must(s.fetch(conn, "one"))
		times[i] = time.Since(start).Seconds()
	}
	slices.Sort(times)
	return times.median()
}

func fetchUntilClosed(s script, conn net.Conn) {
	for s.fetch(conn, "bulk") == nil {
		continue
	}
}
