package text

import (
	"encoding/binary"

	"github.com/klauspost/compress/s2"
)

// A Writer collects the text of one batch after another. Its user appends to Buf, and
// then says whose text that was.
type Writer struct {
	Buf []byte

	histories
	pieces []piece
	batch  uint64

	// For one section at a time:
	joined        []byte
	cuts          []int // where its zstd blocks end, apart from the last
	packed, other []byte
}

// A piece is a stretch of Buf that belongs to one Column, or to none.
type piece struct {
	column     *Column
	start, end int
	next       int // the Column's next piece, or 0
}

// Begin starts a batch.
func (w *Writer) Begin() {
	w.Buf = w.Buf[:0]
	clear(w.pieces)
	w.pieces = w.pieces[:0]
	w.batch++
	w.beginBatch()
}

// Pending returns how many bytes have been appended since the last Assign.
func (w *Writer) Pending() int {
	if len(w.pieces) == 0 {
		return len(w.Buf)
	}
	return len(w.Buf) - w.pieces[len(w.pieces)-1].end
}

// Assign adds the pending bytes to a Column's text, or with nil to the remainder. A long
// piece gets a zstd block of its own, and so its own statistics.
func (w *Writer) Assign(c *Column) {
	if n := w.Pending(); n > 0 {
		w.pieces = append(w.pieces, piece{column: c, start: len(w.Buf) - n, end: len(w.Buf)})
	}
}

// shortest is the least text for which a Column gets a section.
const shortest = 96

// Finish appends the sections, in the order in which their Columns first had text, and
// then the remainder.
func (w *Writer) Finish(dst []byte, effort Effort) []byte {
	if len(w.pieces) == 0 {
		return dst
	}
	for i, p := range w.pieces {
		c := p.column
		switch {
		case c == nil:
			continue
		case c.batch == w.batch:
			w.pieces[c.last].next = i
		default:
			c.batch, c.first, c.size = w.batch, i, 0
		}
		c.last = i
		c.size += p.end - p.start
	}
	distance := uint64(0) // in Columns with text, from the last one with a section
	for i, p := range w.pieces {
		if c := p.column; c != nil && c.first == i {
			if distance++; c.size >= shortest {
				dst = w.appendSection(binary.AppendUvarint(dst, distance), c, effort)
				distance = 0
			}
		}
	}
	dst = append(dst, 0)
	for _, p := range w.pieces {
		if p.column == nil || p.column.size < shortest {
			dst = append(dst, w.Buf[p.start:p.end]...)
		}
	}
	return dst
}

func (w *Writer) appendSection(dst []byte, c *Column, effort Effort) []byte {
	section := w.join(c)
	m, packed := w.compress(c, section, effort)
	if m != snappy {
		w.remember(c, section)
	}
	dst = binary.AppendUvarint(dst, uint64(len(section))<<methodBits|uint64(m))
	if m != stored {
		dst = binary.AppendUvarint(dst, uint64(len(packed)))
	}
	return append(dst, packed...)
}

// join returns a Column's section, and sets the cuts for it.
func (w *Writer) join(c *Column) []byte {
	const ownBlock = 2 << 10
	w.cuts = w.cuts[:0]
	p := w.pieces[c.first]
	if p.next == 0 {
		return w.Buf[p.start:p.end]
	}
	w.joined = w.joined[:0]
	for lastCut := 0; ; p = w.pieces[p.next] {
		isLong := p.end-p.start >= ownBlock
		if isLong && len(w.joined)-lastCut >= ownBlock/4 {
			w.cuts = append(w.cuts, len(w.joined))
		}
		w.joined = append(w.joined, w.Buf[p.start:p.end]...)
		if p.next == 0 {
			return w.joined
		}
		if isLong {
			lastCut = len(w.joined)
			w.cuts = append(w.cuts, lastCut)
		}
	}
}

func (w *Writer) compress(c *Column, section []byte, effort Effort) (method, []byte) {
	m := zstdAlone
	// Indexing a long history for a short section would take most of the time, and gain little.
	history := c.history()
	history = history[max(len(history)-max(24<<10, 8*len(section)), 0):]
	switch {
	case effort.Hurry:
		m = snappy
		w.packed = s2.EncodeSnappy(w.packed[:cap(w.packed)], section)
	case len(history) > 0 && c.trial.isDue():
		w.packed = appendZstd(w.packed[:0], section, w.cuts, nil, effort.Level)
		w.other = appendZstd(w.other[:0], section, w.cuts, history, effort.Level)
		c.trial.record(len(w.packed), len(w.other))
		if len(w.other) < len(w.packed) {
			m = zstdWithHistory
			w.packed, w.other = w.other, w.packed
		}
	case c.trial.historyPays:
		m = zstdWithHistory
		w.packed = appendZstd(w.packed[:0], section, w.cuts, history, effort.Level)
	default:
		w.packed = appendZstd(w.packed[:0], section, w.cuts, nil, effort.Level)
	}
	if len(w.packed)+2 >= len(section) {
		return stored, section
	}
	return m, w.packed
}

// A trial finds out now and then whether a Column's history saves enough to pay for
// the time that zstd takes to index it.
type trial struct {
	historyPays bool
	sections    int // so far
	due         int // sections at the next trial
}

func (t *trial) isDue() bool {
	t.sections++
	return t.sections >= t.due
}

func (t *trial) record(alone, withHistory int) {
	const longestWait = 64
	t.historyPays = alone-withHistory > 48+alone/32
	t.due = t.sections + min(7*t.sections, longestWait)
}
