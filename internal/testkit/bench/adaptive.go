//go:build linux

package main

import (
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

var adaptiveMode = mode{name: "--adaptive", flags: []string{"--adaptive"}}

// A fetch is the time and the wire bytes that some queries took.
type fetch struct {
	seconds float64
	bytes   int64
}

// adaptive sets --adaptive against the fixed choices, on the corpus's text replies.
func (b *bench) adaptive(r *report) {
	contenders := []mode{
		adaptiveMode, offMode, defaultMode, standardMode, messagesLZ4Mode,
		{name: "-Z zstd:6", flags: []string{"-Z", "zstd:6"}},
	}
	const adaptive, off, byDefault = 0, 1, 2
	header := []string{"Link"}
	for _, m := range contenders {
		header = append(header, m.name)
	}
	r.summary = r.table("Megabytes of rows a second:", header...)
	race := func(l link, repeats int) (seconds []float64) {
		row := []string{l.name}
		for _, f := range b.fetchCorpus(l, contenders, repeats) {
			seconds = append(seconds, f.seconds)
			row = append(row, commas(int(float64(repeats*b.corpusSize())/1e6/f.seconds)))
		}
		r.summary.add(row...)
		return seconds
	}

	onLoopback := race(link{name: "loopback"}, 10)
	r.check("loopback: speed against -Z off", "%.2f", onLoopback[off]/onLoopback[adaptive], atLeast(0.9))
	b.secondResults(r)
	againstTheBest := func(l link, repeats int) {
		seconds := race(l, repeats)
		r.check(l.name+": time against the best fixed choice", "%.2f", seconds[adaptive]/slices.Min(seconds[1:]), atMost(1.1))
	}
	againstTheBest(link{name: "1 Gbit/s", rate: 1e9}, 4)
	againstTheBest(link{name: "100 Mbit/s", rate: 100e6}, 2)
	slow := b.fetchCorpus(link{rate: 10e6}, []mode{adaptiveMode, contenders[byDefault]}, 1)
	r.check("10 Mbit/s: bytes against the default", "%.3f", float64(slow[0].bytes)/float64(slow[1].bytes), atMost(1))
	b.changingLink(r)
}

// secondResults times the second result of 10 MB on a new connection, after the client has paused.
func (b *bench) secondResults(r *report) {
	s := script{}
	for _, t := range b.corpus().tables {
		rows := firstRows(t.reply(textForm), 10e6)
		s[t.name] = asReply(firstRows(slices.Repeat(rows, 1+10e6/len(rows)), 10e6))
	}
	addrs := b.pairs(link{}, b.listen(s.serve), []mode{adaptiveMode, offMode})
	speeds := r.table("The second result's speed on loopback, against -Z off:", "Table", "--adaptive")
	r.check("loopback, the second result of 10 MB: speed against -Z off", "%.2f", meanOf(b.corpus().tables, func(t corpusTable) float64 {
		seconds := takeTurns(b, 7, addrs, func(addr string) float64 {
			conn := b.logInMany(addr, 1)[0]
			s.time(conn, t.name)
			b.sleep(50 * time.Millisecond)
			return s.time(conn, t.name)
		}, samples.median)
		speeds.add(t.name, twoPlaces(seconds[1]/seconds[0]))
		return seconds[1] / seconds[0]
	}), atLeast(0.85))
}

func (b *bench) corpusSize() (size int) {
	for _, t := range b.corpus().tables {
		size += len(t.reply(textForm))
	}
	return size
}

// fetchCorpus returns each mode's fastest of three rounds, each on a new connection.
func (b *bench) fetchCorpus(l link, in []mode, repeats int) []fetch {
	replies := b.corpus().script(textForm)
	far := b.serve(b.listen(replies.serve)).addr
	var wire meter
	if l.rate > 0 {
		far = b.listen(relayTo(far, func(dst io.Writer, src io.Reader) (int64, error) { return l.pump(dst, io.TeeReader(src, &wire)) }))
	}
	fetches := make([]fetch, len(in))
	var routes []int
	var addrs []string
	for i, m := range in {
		routes = append(routes, i)
		addrs = append(addrs, b.pgpress("connect", far, m.flags...).addr)
	}
	seconds := takeTurns(b, 3, routes, func(route int) float64 {
		conn := b.dial(addrs[route])
		defer conn.Close()
		logIn(conn)
		before := wire.bytes.Load()
		start := time.Now()
		for _, t := range slices.Repeat(b.corpus().tables, repeats) {
			must(replies.fetch(conn, t.name))
		}
		fetches[route].bytes = max(fetches[route].bytes, wire.bytes.Load()-before)
		return time.Since(start).Seconds()
	}, samples.least)
	for i := range fetches {
		fetches[i].seconds = seconds[i]
	}
	return fetches
}

// changingLink slows a link down and speeds it up again, within one result.
func (b *bench) changingLink(r *report) {
	const (
		settling = 3 * time.Second
		watching = time.Second
	)
	rows := firstRows(b.reply("orders"), 8*kib*kib)
	upstream := b.listen(func(conn net.Conn) error { return sendForever(conn, rows) })
	var wire, plain meter
	var valve valve
	middle := b.listen(relayTo(b.serve(upstream).addr, func(dst io.Writer, src io.Reader) (int64, error) {
		return io.Copy(io.MultiWriter(dst, &wire, &valve), src)
	}))
	conn := b.dial(b.pgpress("connect", middle, adaptiveMode.flags...).addr)
	logIn(conn)
	get(conn.Write(queryMessage("rows")))
	go func() { _, _ = io.Copy(&plain, conn) }()
	share := func(bytesPerSecond int64) float64 {
		valve.bytesPerSecond.Store(bytesPerSecond)
		b.sleep(settling)
		wireBefore := wire.bytes.Load()
		plainBefore := plain.bytes.Load()
		b.sleep(watching)
		return float64(wire.bytes.Load()-wireBefore) / float64(plain.bytes.Load()-plainBefore)
	}
	r.check("one result, on a fast link: share of its bytes on the wire", "%.2f", share(0), atLeast(0.9))
	r.check("then at 100 Mbit/s", "%.2f", share(100e6/8), atMost(0.2))
	r.check("then fast again", "%.2f", share(0), atLeast(0.9))
}

// A valve slows down whoever writes to it. At zero it is open.
type valve struct{ bytesPerSecond atomic.Int64 }

func (v *valve) Write(p []byte) (int, error) {
	if rate := v.bytesPerSecond.Load(); rate > 0 {
		time.Sleep(time.Duration(len(p)) * time.Second / time.Duration(rate))
	}
	return len(p), nil
}
