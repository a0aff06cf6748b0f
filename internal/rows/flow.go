package rows

import (
	"bytes"

	"github.com/pgpress/pgpress/internal/columns"
)

// A flow follows lines that are cut anywhere, as in COPY FROM, from table to table.
//
// Whole fields go to their columns, even if their line is cut. So do both parts
// of a long field that is cut. The start of a short one is sent as the table's tail.
// The next table has that field whole, where it costs no more than any other, and
// the reader skips what it has already put out.
type flow struct {
	state  flowState
	column int    // of the next field
	tail   []byte // the start of that field
	quoted bool   // at the start of the tail
}

type flowState uint8

const (
	atLineStart flowState = iota
	inLine
	lost // somewhere in a line
)

const maxTail = 128

func (f *flow) stop(state flowState) { *f = flow{state: state, tail: f.tail[:0]} }

// writeFlowingLines writes a piece of COPY in text or CSV.
func (b *batchWriter) writeFlowingLines(p probe) {
	at := p.start // of what the reader lacks
	if b.flow.state == lost {
		newline := bytes.IndexByte(b.w.Arena()[at:p.end], '\n')
		if newline < 0 {
			b.writeText(at, p.end)
			return
		}
		b.writeText(at, at+newline+1)
		at += newline + 1
		b.flow.stop(atLineStart)
	}
	for at < p.end {
		s, last := b.scanFlowingLines(p.shape, at-len(b.flow.tail), p.end)
		if s.width > columns.MaxWidth || b.reshapes >= maxReshapes {
			b.writeText(at, p.end)
			b.flow.stop(lost)
			return
		}
		at = b.writeFlowingTable(s, last)
	}
}

// A lastLine is how the lines of a table end.
type lastLine struct {
	lineEnd
	// end follows the last line, and so the part of a field that it may end with.
	end int
}

// scanFlowingLines fills the table with the lines that have one width. The last may
// be unfinished if it is also the first, or the last of the batch.
func (b *batchWriter) scanFlowingLines(s shape, at, end int) (shape, lastLine) {
	buf := b.w.Arena()[:min(end, at+columns.MaxTable)]
	cells, last := scanLine(b.table.cells[:0], buf, at, s, b.flow.quoted)
	s.width = b.flow.column + len(cells)
	if !last.complete {
		s.width = max(s.width+1, b.table.shape.width)
	}
	for rows := 1; last.complete && last.at < len(buf) && b.hasRoom(rows, s.width); rows++ {
		more, next := scanLine(cells, buf, last.at, s, false)
		count := len(more) - len(cells)
		if next.complete && count != s.width || !next.complete && (count >= s.width || len(buf) < end) {
			break
		}
		cells = more
		last = next
	}
	b.table.cells = cells
	if last.complete {
		return s, lastLine{last, last.at}
	}
	return s, lastLine{last, len(buf)}
}

// writeFlowingTable writes the lines that were scanned, and returns where they end.
func (b *batchWriter) writeFlowingTable(s shape, last lastLine) int {
	t, w := &b.table, &b.w
	b.beginTable(s)
	w.Flag(&b.flags.resumes, b.flow.state == inLine)
	t.first = b.flow.column
	next := flow{state: inLine, column: (t.first + len(t.cells)) % s.width, tail: b.flow.tail[:0]}
	tail := w.Arena()[last.at:last.end]
	isCut := len(tail) > maxTail
	switch {
	case last.complete:
		next.state = atLineStart
	case isCut:
		t.cells = append(t.cells, columns.NewCell(last.at, last.end))
		next.quoted = last.quoted
	default:
		next.tail = append(next.tail, tail...)
		next.quoted = b.flow.quoted && len(t.cells) == 0
	}
	b.flow = next

	w.Count(len(t.cells))
	if !w.Flag(&b.flags.isCut, isCut) && w.Flag(&b.flags.hasTail, len(tail) > 0) {
		echo := columns.SharedPrefix(tail, t.above(w.Arena()))
		w.Count(echo)
		w.Loose(tail[echo:])
	}
	t.encode(w)
	return last.end
}

// above returns the field one line above the one that follows the table, if there is one.
func (t *table) above(arena []byte) []byte {
	if len(t.cells) < t.shape.width {
		return nil
	}
	cell := t.cells[len(t.cells)-t.shape.width]
	return arena[cell.Start():][:cell.Size()]
}
