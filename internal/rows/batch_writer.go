package rows

import (
	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/wire"
)

// A batchWriter cuts a batch into parts, each a table or some text. It works on a
// copy of the batch in the arena, and all its offsets are into that.
type batchWriter struct {
	w      columns.Writer
	table  table
	flags  batchFlags
	flow   flow
	effort columns.Effort

	lastSize int // of a message in an envelope
	parts    int // in this batch
	reshapes int // in this batch
}

// Rows that change their shape this often in a batch are no table.
const maxReshapes = 8

// forget makes the next batch restart.
func (b *batchWriter) forget() {
	b.w.Reset()
	b.table.shape = shape{}
	b.flow.stop(atLineStart)
}

// write writes the items of a batch. It reports false, and has changed nothing that
// the reader shares, if it finds no rows.
func (b *batchWriter) write(rows wire.Segment, effort columns.Effort) bool {
	b.effort = effort
	b.w.Begin(len(rows.Bytes), effort)
	b.parts = 0
	b.reshapes = 0
	p, ok := b.probe(rows)
	if !ok {
		b.flow.stop(lost)
		return false
	}
	old := b.table.shape
	differs := p.shape.layout != old.layout || p.shape.width != old.width && p.shape.width != 0
	if differs || b.w.NeedsRestart() {
		b.restart(p.rowSize, p.shape.width)
	}
	if b.w.Flag(&b.flags.hasEnvelope, p.shape.message == 0) {
		b.writeEnvelope(rows)
	}
	switch {
	case p.shape.message != 0:
		b.flow.stop(atLineStart)
		b.writeMessages(p, len(rows.Head()))
	case p.shape.layout == lines:
		b.writeFlowingLines(p)
	default:
		b.flow.stop(atLineStart)
		b.writeFlowingTuples(p)
	}
	b.w.Flag(&b.flags.hasPart, false)
	return true
}

func (b *batchWriter) restart(rowSize, width int) {
	b.w.Restart(rowSize, width)
	b.table.shape = shape{}
	b.flags = batchFlags{}
	if b.flow.state == inLine {
		b.flow.stop(lost)
	}
	b.lastSize = 0
}

func (b *batchWriter) beginPart(isTable bool) {
	if b.parts > 0 {
		b.w.Flag(&b.flags.hasPart, true)
	}
	b.parts++
	b.w.Flag(&b.flags.isTable, isTable)
}

func (b *batchWriter) writeText(start, end int) {
	if start < end {
		b.beginPart(false)
		b.w.Loose(columns.AppendValue(nil, b.w.Arena()[start:end], b.effort))
	}
}

// beginTable begins a part for the table's cells.
func (b *batchWriter) beginTable(s shape) {
	b.beginPart(true)
	if b.w.Flag(&b.flags.reshapes, s != b.table.shape) {
		s.write(&b.w, s.message == 0)
		b.table.shape = s
		b.reshapes++
	}
}

// writeRows writes the table's cells as whole rows.
func (b *batchWriter) writeRows(s shape) {
	b.beginTable(s)
	b.table.first = 0
	b.w.Count(b.table.rows() - 1)
	b.table.encode(&b.w)
}

// hasRoom reports whether a table of so many rows and columns may take another row.
func (b *batchWriter) hasRoom(rows, width int) bool {
	return rows < b.w.MaxRows(width)
}

// writeMessages writes a batch in which each message is expected to be a row. Its
// first head bytes continue an earlier message.
func (b *batchWriter) writeMessages(p probe, head int) {
	unwritten := p.start
	for at := p.start + head; b.reshapes < maxReshapes; {
		s, end := b.scanMessages(p.shape, at, p.end)
		if end > at {
			b.writeText(unwritten, at)
			b.writeRows(s)
			unwritten = end
			at = end
			continue
		}
		_, body, _, ok := wire.Cut(b.w.Arena()[at:p.end])
		if !ok {
			break
		}
		at += wire.HeaderSize + len(body)
	}
	b.writeText(unwritten, p.end)
}

// scanMessages fills the table with the messages that are rows of one width, and
// returns their shape and where they end.
func (b *batchWriter) scanMessages(s shape, at, end int) (shape, int) {
	buf, cells := b.w.Arena()[:min(end, at+columns.MaxTable)], b.table.cells[:0]
	for rows := 0; b.hasRoom(rows, s.width); rows++ {
		typ, body, _, ok := wire.Cut(buf[at:])
		if !ok || typ != s.message {
			break
		}
		before, next := len(cells), at+wire.HeaderSize+len(body)
		cells, ok = scanRow(cells, buf[:next], at+wire.HeaderSize, s)
		if rows == 0 && ok {
			s.width = len(cells)
		}
		if !ok || len(cells)-before != s.width {
			cells = cells[:before]
			break
		}
		at = next
	}
	b.table.cells = cells
	return s, at
}

// scanRow appends the fields of buf[at:], and reports whether that is exactly one row.
func scanRow(cells []columns.Cell, buf []byte, at int, s shape) ([]columns.Cell, bool) {
	if s.layout == tuples {
		cells, end := scanTuple(cells, buf, at)
		return cells, end == len(buf)
	}
	before := len(cells)
	cells, end := scanLine(cells, buf, at, s, false)
	return cells, end.complete && end.at == len(buf) && len(cells)-before <= columns.MaxWidth
}

// writeFlowingTuples writes a piece of binary COPY. Tuples that are cut go as text.
func (b *batchWriter) writeFlowingTuples(p probe) {
	b.writeText(p.start, p.firstRow)
	at := p.firstRow
	for {
		buf, cells := b.w.Arena()[:min(p.end, at+columns.MaxTable)], b.table.cells[:0]
		for rows := 0; b.hasRoom(rows, p.shape.width); rows++ {
			more, end := scanTuple(cells, buf, at)
			if len(more)-len(cells) != p.shape.width {
				break
			}
			cells = more
			at = end
		}
		b.table.cells = cells
		if len(cells) == 0 {
			break
		}
		b.writeRows(p.shape)
	}
	b.writeText(at, p.end)
}
