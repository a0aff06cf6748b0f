//go:build slow && unix

package e2e

import (
	"bufio"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

const (
	// The runtime keeps something for good of the most goroutines, sockets and
	// timers that it ever had.
	heapSlack = 1 << 20
	// A scrape counts a varying number of its own goroutines. So a test repeats
	// what might leak more often than this.
	goroutineSlack = 3
)

// A usage is what a proxy holds, by its metrics.
type usage struct{ Connections, Goroutines, Files, Heap int64 }

var scraper = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}, Timeout: patience}

func (p *proxy) scrape() map[string]int64 {
	p.t.Helper()
	response, err := scraper.Get("http://" + p.metrics + "/metrics")
	pgtest.Check(p.t, err)
	defer response.Body.Close()
	metrics := map[string]int64{}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		name, text, _ := strings.Cut(lines.Text(), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			metrics[name] = int64(value)
		}
	}
	pgtest.Check(p.t, lines.Err())
	return metrics
}

func (p *proxy) read() (u usage, collections int64) {
	p.t.Helper()
	metrics := p.scrape()
	get := func(name string) int64 {
		value, ok := metrics[name]
		if !ok {
			p.t.Fatalf("%s has no metric %s", p.name(), name)
		}
		return value
	}
	return usage{get("pgpress_connections_open"), get("go_goroutines"), get("process_open_fds"), get("go_memstats_heap_alloc_bytes")},
		get("go_gc_duration_seconds_count")
}

// usage leaves out garbage: scraping makes the collector run, and the heap is
// the lowest reading of the cycles after the first.
func (p *proxy) usage() usage {
	p.t.Helper()
	u, first := p.read()
	lowest := int64(math.MaxInt64)
	for cycle := first; cycle < first+3; {
		u, cycle = p.read()
		if cycle > first {
			lowest = min(lowest, u.Heap)
		}
	}
	u.Heap = lowest
	return u
}

func (u usage) within(limit usage) bool {
	return u.Connections <= limit.Connections && u.Files <= limit.Files &&
		u.Goroutines <= limit.Goroutines+goroutineSlack && u.Heap <= limit.Heap+heapSlack
}

// awaitReturn fails unless the proxy comes to hold no more than it did before.
func (p *proxy) awaitReturn(before usage) {
	p.t.Helper()
	deadline := time.Now().Add(patience)
	now := p.usage()
	for !now.within(before) {
		if time.Now().After(deadline) {
			p.t.Fatalf("%s still holds %+v; it began with %+v", p.name(), now, before)
		}
		time.Sleep(2 * time.Second) // pooled codecs take seconds to expire, and each reading is costly
		now = p.usage()
	}
	p.t.Logf("%s began with %+v and ends with %+v", p.name(), before, now)
}

// leavesNothing fails unless both proxies give back all that the work made them hold.
func (p *pair) leavesNothing(work func()) {
	p.t.Helper()
	connect := p.connect.usage()
	serve := p.serve.usage()
	work()
	p.connect.awaitReturn(connect)
	p.serve.awaitReturn(serve)
}
