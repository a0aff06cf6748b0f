//go:build linux

package main

import (
	"fmt"
	"slices"

	"github.com/pgpress/pgpress/internal/testkit/workload"
)

// wireBytes compares the bytes of each generated reply with what the C servers send.
func (b *bench) wireBytes(r *report) {
	sizes := map[string]map[string]int{} // by mode and workload
	out := r.table("Bytes, and in brackets their ratio to the C server's:", b.withModes("Workload", "plain")...)
	for _, m := range b.modes {
		sizes[m.name] = map[string]int{}
	}
	for _, w := range b.workloads() {
		row := []string{w.Name, commas(len(b.reply(w.Name)))}
		for _, m := range b.modes {
			size := wireSize(m, download(b.reply(w.Name)))
			sizes[m.name][w.Name] = size
			row = append(row, fmt.Sprintf("%s (%.3f)", commas(size), ratio(size, m.peerBytes(w))))
		}
		out.add(row...)
	}
	for _, m := range b.modes {
		b.checkBytes(r, m, sizes[m.name])
	}
}

func (b *bench) checkBytes(r *report, m mode, sizes map[string]int) {
	var againstC []float64
	for _, w := range b.workloads() {
		size := sizes[w.Name]
		againstC = append(againstC, ratio(size, m.peerBytes(w)))
		switch w.Name {
		case "noise":
			r.check(m.name+": growth of noise, %", "%.3f", growth(w, size), atMost(0.1))
		case "base64":
			r.check(m.name+": saving on base64, %", "%.2f", -growth(w, size), m.targets.base64Saving)
		}
	}
	r.check(m.name+": bytes against C, geometric mean", "%.3f", geometricMean(againstC), m.targets.meanBytes)
	r.check(m.name+": bytes against C, worst workload", "%.3f", slices.Max(againstC), m.targets.worstBytes)
}

func growth(w workload.Workload, size int) (percent float64) {
	return 100 * (ratio(size, w.C.Plain) - 1)
}
