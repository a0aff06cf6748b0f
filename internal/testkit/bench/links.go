//go:build linux

package main

import (
	"fmt"
	"os"
	"slices"
	"time"
)

var (
	loopback    = link{name: "loopback"}
	hundredMbit = link{name: "100 Mbit", rate: 100e6}
	allLinks    = []link{loopback, {name: "1 Gbit", rate: 1e9}, hundredMbit, {name: "10 Mbit, 20 ms", rate: 10e6, delay: 20 * time.Millisecond}}
)

// copies lists the tables, and how much faster than direct each must arrive at 100 Mbit.
var copies = []struct {
	name, table string
	speedup     target
}{
	{"orders", "orders", atLeast(2.4)},
	{"events", "events", atLeast(4)},
	{"accounts", "pgbench_accounts", atLeast(7)},
}

// links times a whole psql that runs COPY TO over each link: direct, through an
// ssh tunnel that is already open, and through the pair.
func (b *bench) links(r *report) {
	db := b.database().Addr()
	sshd := b.sshd(db)
	t := r.table("Milliseconds, and in brackets how many times faster than direct:", b.withModes("Link and table", "direct", "ssh -C")...)
	for _, l := range allLinks {
		routes := []string{b.across(l, db), b.tunnel(sshd, b.across(l, sshd.addr))}
		routes = append(routes, b.pairs(l, db, b.modes)...)
		for _, c := range copies {
			seconds := b.timeCopy(l, c.table, routes)
			direct := seconds[0]
			ssh := seconds[1]
			paired := seconds[2:]
			row := []string{l.name + ": " + c.name, commas(int(direct * 1000))}
			for _, s := range seconds[1:] {
				row = append(row, fmt.Sprintf("%s (%.2f)", commas(int(s*1000)), direct/s))
			}
			t.add(row...)
			if i := slices.IndexFunc(b.modes, defaultMode.is); i >= 0 && l == hundredMbit {
				r.check(c.name+" at 100 Mbit: times faster than direct", "%.2f", direct/paired[i], c.speedup)
				r.check(c.name+" at 100 Mbit: times faster than ssh -C", "%.2f", ssh/paired[i], atLeast(1.8))
			}
		}
	}
}

func (b *bench) timeCopy(l link, table string, routes []string) (seconds []float64) {
	copyOut := func(addr string) float64 {
		psql := get(b.database().Command("psql", "-X", "-o", os.DevNull, "-c", "COPY "+table+" TO STDOUT", connString(addr)))
		start := time.Now()
		output(psql)
		return time.Since(start).Seconds()
	}
	rounds := 5
	if l.delay > 0 {
		rounds = 1 // The link sets the pace, and a round is long.
	}
	return takeTurns(b, rounds, routes, copyOut, samples.median)
}
