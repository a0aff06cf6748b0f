//go:build linux

package main

import (
	"net"
	"time"
)

// export times COPY TO of each table over a link of 100 Mbit/s. The server
// replays the corpus, so that no table has to be loaded.
func (b *bench) export(r *report) {
	const (
		direct = iota
		ssh
		standard
		byDefault
	)
	names := []string{direct: "direct", ssh: "`ssh -C`", standard: "pgpress with `--format data`", byDefault: "pgpress"}
	replies := b.corpus().script(copyToForm)
	upstream := b.listen(replies.serve)
	sshd := b.sshd(upstream)
	addrs := []string{b.across(hundredMbit, upstream), b.tunnel(sshd, b.across(hundredMbit, sshd.addr))}
	addrs = append(addrs, b.pairs(hundredMbit, upstream, []mode{standardMode, defaultMode})...)
	var routes []net.Conn
	for _, addr := range addrs {
		conn := b.dial(addr)
		logIn(conn)
		routes = append(routes, conn)
	}

	out := r.table("Milliseconds:", append([]string{"Table"}, names...)...)
	totals := make([]float64, len(routes))
	var leads []float64
	for _, t := range b.corpus().tables {
		fetch := func(conn net.Conn) float64 {
			start := time.Now()
			must(replies.fetch(conn, t.name))
			return time.Since(start).Seconds()
		}
		seconds := takeTurns(b, 3, routes, fetch, samples.least)
		row := []string{t.name}
		for i, s := range seconds {
			totals[i] += s
			row = append(row, commas(int(s*1000)))
		}
		out.add(row...)
		leads = append(leads, seconds[ssh]/seconds[byDefault])
	}
	r.check("the whole corpus: times as fast as ssh -C", "%.2f", totals[ssh]/totals[byDefault], atLeast(1.8))
	r.check("geometric mean of the tables: times as fast as ssh -C", "%.2f", geometricMean(leads), atLeast(1.8))

	r.summary = r.table("", "Route", "Seconds", "Times as fast as direct")
	for i, name := range names {
		r.summary.add(name, twoPlaces(totals[i]), twoPlaces(totals[direct]/totals[i]))
	}
}
