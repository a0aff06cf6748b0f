//go:build linux && clibs

package main

import (
	"io"

	"github.com/pgpress/pgpress/internal/testkit/bench/cpeer"
)

var cLibraries = cpeer.Versions()

// speeds are in megabytes of the plain reply per second of CPU time.
type speeds struct{ write, cWrite, read, cRead, cBare float64 }

// throughput times the writer and the reader beside the C libraries.
func (b *bench) throughput(r *report) {
	for _, m := range b.modes {
		if m.beyond {
			b.againstDefault(r, m)
			continue
		}
		t := r.table(m.name+", in MB/s of plain bytes per core:",
			"Workload", "Write", "C", "Ratio", "Read", "C", "Ratio", "C, codec alone")
		var writing, reading, bare []float64
		for _, w := range b.workloads {
			s := measureSpeeds(m, b.reply(w.Name))
			writing, reading, bare = append(writing, s.write/s.cWrite), append(reading, s.read/s.cRead), append(bare, s.read/s.cBare)
			t.add(w.Name, commas(int(s.write)), commas(int(s.cWrite)), twoPlaces(s.write/s.cWrite),
				commas(int(s.read)), commas(int(s.cRead)), twoPlaces(s.read/s.cRead), commas(int(s.cBare)))
		}
		r.check(m.name+": writer against C, geometric mean", "%.2f", geometricMean(writing), m.writing)
		r.check(m.name+": reader against C, geometric mean", "%.2f", geometricMean(reading), m.reading)
		r.check(m.name+": reader against the C codec alone", "%.2f", geometricMean(bare), target{})
	}
}

// againstDefault times a mode that C lacks beside pgpress's default mode.
func (b *bench) againstDefault(r *report, m mode) {
	t := r.table(m.name+", in MB/s of plain bytes per core:", "Workload", "Write", "data", "Ratio", "Read", "data", "Ratio")
	for _, w := range b.workloads {
		reply := b.reply(w.Name)
		ours, usual := newTimedSession(m, reply), newTimedSession(modes[0], reply)
		seconds := bestCPU(5, ours.writeReply, usual.writeReply, ours.readReply, usual.readReply)
		ours.close()
		usual.close()
		rate := func(i int) string { return commas(int(float64(len(reply)) / 1e6 / seconds[i])) }
		writing, reading := seconds[1]/seconds[0], seconds[3]/seconds[2]
		if t.add(w.Name, rate(0), rate(1), twoPlaces(writing), rate(2), rate(3), twoPlaces(reading)); w.Name == "orders" {
			r.check(m.name+": writer against data, orders", "%.2f", writing, m.ordersSpeed)
			r.check(m.name+": reader against data, orders", "%.2f", reading, m.ordersSpeed)
		}
	}
}

// A timedSession writes and reads one reply, again and again.
type timedSession struct {
	*session
	reply, sent, buffer []byte
}

func newTimedSession(m mode, reply []byte) timedSession {
	s := newSession(m, framed())
	sent := s.encode(reply)
	s.verify(sent, reply)
	return timedSession{s, reply, sent, make([]byte, readSize)}
}

func (s timedSession) writeReply() error { return s.write(s.reply, io.Discard) }

func (s timedSession) readReply() error { return s.read(s.sent, len(s.reply), s.buffer) }

func measureSpeeds(m mode, reply []byte) speeds {
	c := get(cpeer.New(m.peer, reply))
	defer c.Close()
	s := newTimedSession(m, reply)
	defer s.close()
	seconds := bestCPU(9, s.writeReply, c.Write, s.readReply, c.Read, c.Decompress)
	mb := float64(len(reply)) / 1e6
	return speeds{mb / seconds[0], mb / seconds[1], mb / seconds[2], mb / seconds[3], mb / seconds[4]}
}
