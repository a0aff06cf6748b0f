//go:build linux && clibs

package main

import (
	"io"

	"github.com/pgpress/pgpress/internal/bench/cpeer"
)

var cLibraries = cpeer.Versions()

// speeds are in megabytes of the plain reply per second of CPU time.
type speeds struct{ write, cWrite, read, cRead, cBare float64 }

// throughput times the writer and the reader beside the C libraries.
func (b *bench) throughput(r *report) {
	for _, m := range b.modes {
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

func measureSpeeds(m mode, reply []byte) speeds {
	c := get(cpeer.New(m.peer, reply))
	defer c.Close()
	s := newSession(m, framed())
	defer s.close()
	sent, buffer := s.encode(reply), make([]byte, readSize)
	s.verify(sent, reply)
	seconds := bestCPU(9,
		func() error { return s.write(reply, io.Discard) }, c.Write,
		func() error { return s.read(sent, len(reply), buffer) }, c.Read, c.Decompress)
	mb := float64(len(reply)) / 1e6
	return speeds{mb / seconds[0], mb / seconds[1], mb / seconds[2], mb / seconds[3], mb / seconds[4]}
}
