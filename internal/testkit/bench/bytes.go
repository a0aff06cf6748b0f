//go:build linux

package main

import (
	"fmt"
	"slices"

	"github.com/pgpress/pgpress/guc"
)

// wireBytes compares the bytes of each reply with what the C servers send.
func (b *bench) wireBytes(r *report) {
	t := r.table("Bytes, and in brackets their ratio to the C server's:", "Workload", "plain")
	r.chart = &chart{title: "Bytes on the wire, as a share of plain (shorter is better)", format: "%.1f%%"}
	for _, w := range b.workloads {
		t.add(w.Name, commas(len(b.reply(w.Name))))
	}
	for _, m := range b.modes {
		column, ratios := []string{m.name}, []float64(nil)
		for _, w := range b.workloads {
			size := sentSize(m, defaults(), b.reply(w.Name))
			r.chart.add(w.Name, m.name, 100*float64(size)/float64(len(b.reply(w.Name))))
			ratios = append(ratios, float64(size)/float64(m.peerBytes(w)))
			if goal, ok := m.bytesOf[w.Name]; ok {
				r.check(m.name+": bytes against C, "+w.Name, "%.3f", ratios[len(ratios)-1], goal)
			}
			column = append(column, fmt.Sprintf("%s (%.3f)", commas(size), ratios[len(ratios)-1]))
		}
		for i, cell := range column {
			t.rows[i] = append(t.rows[i], cell)
		}
		r.check(m.name+": bytes against C, geometric mean", "%.3f", geometricMean(ratios), m.meanBytes)
		r.check(m.name+": bytes against C, worst workload", "%.3f", slices.Max(ratios), m.worstBytes)
		r.check(m.name+": growth of noise, %", "%.3f", growth(m, b.reply("noise")), atMost(0.1))
		r.check(m.name+": saving on base64, %", "%.2f", -growth(m, b.reply("base64")), m.base64Saving)
		if m.overDefault != (target{}) {
			r.check(m.name+": bytes against data, worst workload", "%.3f", b.worstAgainstDefault(m), m.overDefault)
		}
	}
}

func (b *bench) worstAgainstDefault(m mode) (worst float64) {
	for _, w := range b.workloads {
		reply := b.reply(w.Name)
		worst = max(worst, float64(sentSize(m, defaults(), reply))/float64(sentSize(modes[0], defaults(), reply)))
	}
	return worst
}

// sentSize is the size of a reply on a new connection.
func sentSize(m mode, settings guc.Settings, reply []byte) int {
	s := newSession(m, settings)
	defer s.close()
	sent := s.encode(reply)
	s.verify(sent, reply)
	return len(sent)
}

func growth(m mode, reply []byte) (percent float64) {
	return 100 * float64(sentSize(m, defaults(), reply)-len(reply)) / float64(len(reply))
}
