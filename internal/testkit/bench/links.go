//go:build linux

package main

import (
	"fmt"
	"os"
	"time"
)

var (
	loopback    = link{name: "loopback"}
	hundredMbit = link{name: "100 Mbit", rate: 100e6}
	allLinks    = []link{loopback, {name: "1 Gbit", rate: 1e9}, hundredMbit, {"10 Mbit, 20 ms", 10e6, 20 * time.Millisecond}}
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

// links times psql's COPY TO over each link: direct, through ssh, and through the pair.
func (b *bench) links(r *report) {
	db, sshd := b.database().Addr(), b.sshd()
	header := b.withModes("Link and table", "direct", "ssh -C")
	t := r.table("Milliseconds, and in brackets how many times faster than direct:", header...)
	r.chart = &chart{title: "COPY orders TO STDOUT: times faster than direct (longer is better)", format: "%.2f×"}
	for _, l := range allLinks {
		routes := append([]string{b.across(l, db), b.tunnel(sshd, l)}, b.pairs(l, db)...)
		for _, c := range copies {
			seconds := b.timeCopy(l, c.table, routes)
			row := []string{l.name + ": " + c.name, commas(int(seconds[0] * 1000))}
			for i, s := range seconds[1:] {
				if row = append(row, fmt.Sprintf("%s (%.2f)", commas(int(s*1000)), seconds[0]/s)); c.name == "orders" {
					r.chart.add(l.name, header[i+2], seconds[0]/s)
				}
			}
			t.add(row...)
			for i, m := range b.modes {
				if l == hundredMbit && m.flags == nil {
					r.check(c.name+" at 100 Mbit: times faster than direct", "%.2f", seconds[0]/seconds[2+i], c.speedup)
					r.check(c.name+" at 100 Mbit: times faster than ssh -C", "%.2f", seconds[1]/seconds[2+i], atLeast(1.8))
				}
			}
		}
	}
}

func (b *bench) timeCopy(l link, table string, routes []string) (seconds []float64) {
	var trials []func() float64
	for _, addr := range routes {
		trials = append(trials, func() float64 {
			psql := get(b.database().Command("psql", "-X", "-o", os.DevNull, "-c", "COPY "+table+" TO STDOUT", connString(addr)))
			start := time.Now()
			output(psql)
			return time.Since(start).Seconds()
		})
	}
	if l.delay > 0 { // The link sets the pace, and a round is long.
		return b.medians(1, trials...)
	}
	return b.medians(5, trials...)
}
