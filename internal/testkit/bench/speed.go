//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/pgpress/pgpress/internal/wire"
)

// speeds has, for each reply, the megabytes of plain data per second of CPU time.
type speeds struct{ write, read []float64 }

func (s *speeds) add(size int, c cost) {
	s.write = append(s.write, megabytesPerSecond(size, c.write))
	s.read = append(s.read, megabytesPerSecond(size, c.read))
}

func (s *speeds) extend(more speeds) {
	s.write = append(s.write, more.write...)
	s.read = append(s.read, more.read...)
}

// contenders has the speeds of the default, the standard format and the C peer.
type contenders struct{ byDefault, standard, c speeds }

func (c *contenders) extend(more contenders) {
	c.byDefault.extend(more.byDefault)
	c.standard.extend(more.standard)
	c.c.extend(more.c)
}

// tableSpeed times the writer and the reader on each table of the corpus.
func (b *bench) tableSpeed(r *report) {
	var replies contenders
	for _, f := range forms {
		inForm := b.formSpeed(r, f)
		r.compareSpeeds(f.name+": default against data", inForm.byDefault, inForm.standard, target{}, target{})
		if f.sender == server {
			replies.extend(inForm)
		}
	}
	r.compareSpeeds("replies: default against C", replies.byDefault, replies.c, atLeast(0.95), atLeast(0.65))
	r.compareSpeeds("replies: data against C", replies.standard, replies.c, atLeast(1), atLeast(0.9))
	for _, rows := range []int{13, 50, 1000} {
		r.check(fmt.Sprintf("results of %d rows: default against data, writer", rows), "%.2f", b.pageSpeed(rows), atLeast(0.4))
	}

	r.summary = r.table("", "MB/s of plain bytes per core", "Compressing", "Decompressing")
	r.summary.add(replies.byDefault.row("pgpress")...)
	r.summary.add(replies.standard.row("pgpress with `--format data`")...)
	r.summary.add(replies.c.row("CompressedData on libzstd")...)
}

// pageSpeed cuts up to a megabyte of each table into results of so many rows.
func (b *bench) pageSpeed(rows int) (againstStandard float64) {
	return meanOf(b.corpus().tables, func(t corpusTable) float64 {
		var talk conversation
		description, all := splitResult(t.reply(textForm))
		for page := range slices.Chunk(all, rows) {
			if talk.plainSize() < mib {
				talk = append(talk, download(slices.Concat(wire.Append(nil, wire.RowDescription, description), slices.Concat(page...), completion("SELECT")))...)
			}
		}
		var trials []trial
		for _, m := range []mode{defaultMode, standardMode} {
			s := newSession(m, defaults(), atEndOfReply)
			defer s.close()
			trials = append(trials, func() cost { return s.time(talk) })
		}
		costs := b.leastCosts(trials)
		return speedup(costs[0].write, costs[1].write)
	})
}

func (b *bench) formSpeed(r *report, f form) (measured contenders) {
	out := r.table(f.name+", in MB/s of plain bytes per core:",
		"Table", "Write: default", "data", "C", "Read: default", "data", "C")
	for _, t := range b.corpus().tables {
		talk := t.conversation(f)
		size := talk.plainSize()
		byDefault, standard, c := b.timeContenders(t, f)
		measured.byDefault.add(size, byDefault)
		measured.standard.add(size, standard)
		measured.c.add(size, c)
		out.add(t.name,
			rate(size, byDefault.write), rate(size, standard.write), rate(size, c.write),
			rate(size, byDefault.read), rate(size, standard.read), rate(size, c.read))
	}
	return measured
}

// timeContenders has no cost in C for an upload, since the peer only plays the server.
func (b *bench) timeContenders(t corpusTable, f form) (byDefault, standard, c cost) {
	ours := []mode{defaultMode, standardMode}
	if f.sender == client {
		costs := b.timeModes(t.conversation(f), ours)
		return costs[0], costs[1], cost{}
	}
	peer := newPeer(t.reply(f))
	defer peer.close()
	costs := b.timeModes(t.conversation(f), ours, peer.time)
	return costs[0], costs[1], costs[2]
}

func (r *report) compareSpeeds(what string, ours, baseline speeds, writing, reading target) {
	r.check(what+", writer", "%.2f", geometricMean(ours.write)/geometricMean(baseline.write), writing)
	r.check(what+", reader", "%.2f", geometricMean(ours.read)/geometricMean(baseline.read), reading)
}

// row has the geometric means.
func (s speeds) row(name string) []string {
	return []string{name, fmt.Sprintf("%.0f", geometricMean(s.write)), fmt.Sprintf("%.0f", geometricMean(s.read))}
}

// rate is a cell of megabytes per second, and empty if nothing was timed.
func rate(size int, took time.Duration) string {
	if took == 0 {
		return ""
	}
	return commas(int(megabytesPerSecond(size, took)))
}
