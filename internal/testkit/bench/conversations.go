//go:build linux

package main

import (
	"slices"
	"strings"
)

// turnOverhead is what a turn of a zstd stream is charged for a wrapper's header and a check.
const turnOverhead = 8

// conversations replays each recording, and sets pgpress beside plain streams.
func (b *bench) conversations(r *report) {
	columns := []string{"default", "--scope all", "standard", "zlib", "zstd + 8"}
	if b.options.passes > 0 {
		columns = append(columns, "Sending, MB/s", "÷ zstd", "÷ standard")
	}
	const caption = "Bytes of both directions as a share of plain"
	byKind := r.table(caption+", geometric means:", slices.Concat([]string{"Kind"}, columns)...)
	byFile := r.table(caption+":", slices.Concat([]string{"Recording", "Default's bytes up", "down"}, columns)...)
	var scopeAllToDefault, scopeAllToZstd worst
	for _, g := range b.recordings() {
		var all []replay
		for _, rec := range g.recordings {
			m, sent := b.replay(rec)
			all = append(all, m)
			byFile.add(slices.Concat([]string{rec.name, commas(sent[client]), commas(sent[server])}, m.cells()[:len(columns)])...)
			if strings.HasPrefix(rec.name, "write_") {
				scopeAllToDefault.consider(rec.name, m[scopeAllShare]/m[defaultShare])
				scopeAllToZstd.consider(rec.name, m[scopeAllShare]/m[zstdShare])
			}
		}
		var mean replay
		for i := range mean {
			mean[i] = meanOf(all, func(m replay) float64 { return m[i] })
		}
		byKind.add(slices.Concat([]string{g.name}, mean.cells()[:len(columns)])...)
		r.check(g.name+": share of plain", "%.4f", mean[defaultShare], g.share)
		if b.options.passes > 0 && g.toZstd != (target{}) {
			r.check(g.name+": sending speed against zstd", "%.2f", mean[speedToZstd], g.toZstd)
		}
		if b.options.passes > 0 && g.toStandard != (target{}) {
			r.check(g.name+": sending speed against standard", "%.2f", mean[speedToStandard], g.toStandard)
		}
	}
	r.checkWorst("--scope all against the default", scopeAllToDefault, atMost(1.05))
	r.checkWorst("--scope all against zstd + 8", scopeAllToZstd, atMost(1.1))
}

// A replay has the figures of a recording, or their means for a kind.
type replay [replayFigures]float64

const (
	defaultShare = iota
	scopeAllShare
	standardShare
	zlibShare
	zstdShare
	sendingSpeed
	speedToZstd
	speedToStandard
	replayFigures
)

func (m replay) cells() (cells []string) {
	for _, share := range m[:sendingSpeed] {
		cells = append(cells, fourPlaces(share))
	}
	return append(cells, commas(int(m[sendingSpeed])), twoPlaces(m[speedToZstd]), twoPlaces(m[speedToStandard]))
}

// replay also returns what each side sends by default.
func (b *bench) replay(rec recording) (m replay, sent [2]int) {
	defer blame(rec.name)
	must(b.ctx.Err())
	talk := rec.talk
	plain := talk.plainSize()
	carry := func(in mode) [2]int {
		s := newSession(in, defaults(), atEachWrite)
		defer s.close()
		return s.carry(talk)
	}
	share := func(sent [2]int) float64 { return ratio(sent[client]+sent[server], plain) }
	sent = carry(defaultMode)
	zlibSize, _ := asStreams(zlibStream, talk)
	zstdSize, _ := asStreams(zstdStream, talk)
	m = replay{
		defaultShare:  share(sent),
		scopeAllShare: share(carry(scopeAllMode)),
		standardShare: share(carry(standardMode)),
		zlibShare:     ratio(zlibSize, plain),
		zstdShare:     ratio(zstdSize+turnOverhead*len(talk), plain),
	}
	if b.options.passes == 0 {
		return m, sent
	}
	inMode := func(in mode) trial {
		return func() cost {
			s := newSession(in, defaults(), atEachWrite)
			defer s.close()
			return s.time(talk)
		}
	}
	inZstd := func() cost {
		_, took := asStreams(zstdStream, talk)
		return cost{write: took}
	}
	costs := b.leastCosts([]trial{inMode(defaultMode), inZstd, inMode(standardMode)})
	m[sendingSpeed] = megabytesPerSecond(plain, costs[0].write)
	m[speedToZstd] = speedup(costs[0].write, costs[1].write)
	m[speedToStandard] = speedup(costs[0].write, costs[2].write)
	return m, sent
}

// A streamCodec is a C library that compresses a direction as one stream.
type streamCodec int

const (
	zlibStream streamCodec = iota // level 6, as in ssh -C
	zstdStream                    // level 3, with a window of 1 MiB
)
