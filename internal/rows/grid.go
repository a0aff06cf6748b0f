package rows

import (
	"math"
	"slices"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// A shape is what the rows of a grid have in common.
type shape struct {
	// message is the type of the message that each row is the body of, or 0 for rows without headers.
	message byte
	// delimiter stands between the fields of lines. It is 0 for tuples, as in DataRow and binary COPY.
	delimiter byte
	isCSV     bool // NULL is spelled as nothing, and not as \N
	ending    ending
	width     int
}

// An ending is how lines end. COPY FROM takes all three.
type ending uint8

const (
	lf ending = iota
	crlf
	cr
)

// last returns the byte that completes a line.
func (e ending) last() byte { return "\n\n\r"[e] }

func (s shape) isLines() bool { return s.delimiter != 0 }

var messageTypes = [...]byte{0, wire.DataRow, wire.CopyData}

func (s shape) write(w *columns.Writer) {
	w.Count(slices.Index(messageTypes[:], s.message))
	w.Bool(s.isLines())
	if s.isLines() {
		w.Bits(uint64(s.delimiter), 8)
		w.Bool(s.isCSV)
		w.Count(int(s.ending))
	}
	w.Count(s.width - 1)
}

func readShape(r *columns.Reader) shape {
	s := shape{message: messageTypes[r.Count("the kind of a grid's messages", len(messageTypes)-1)]}
	if r.Bool() {
		s.delimiter, s.isCSV, s.ending = byte(r.Bits(8)), r.Bool(), ending(r.Count("the ending of lines", int(cr)))
	}
	s.width = 1 + r.Count("the count of columns less one", columns.MaxWidth-1)
	return s
}

// A grid is some rows of one shape, and the columns that they pass through.
type grid struct {
	shape shape
	cells []columns.Cell // row by row
	cut   cut
	table int

	// tables has the columns. Only under scope all is any but the first used.
	tables [maxGridTables]columns.Table
}

// A table after the first may have up to narrow columns.
const maxGridTables, narrow = 16, 128

// tableFor returns the index of the table for the current result.
func (b *batchWriter) tableFor(width int) int {
	if b.result == 0 || width > narrow {
		return 0
	}
	key := b.result + uint64(width)
	if i := slices.Index(b.results, key); i >= 0 {
		return 1 + i
	}
	if len(b.results) == maxGridTables-1 {
		b.isFull = true
		return 0
	}
	b.results = append(b.results, key)
	return len(b.results)
}

// A cut says how a grid begins and ends inside rows. Such rows have no headers.
type cut struct {
	first int // the column of the first cell
	skip  int // bytes at the front that the reader leaves out, since it has had them
	// missing is what a tuple's length counts beyond its last cell. For a line, any
	// number but 0 says that nothing follows that cell.
	missing int
}

// maxSkip is the most that a grid may repeat of the batch before.
const maxSkip = 128

func (g *grid) rows() int { return (g.cut.first + len(g.cells) + g.shape.width - 1) / g.shape.width }

// writeGrid writes the grid's cells, which stand for about size bytes.
func (b *batchWriter) writeGrid(s shape, c cut, size int) {
	g, w := &b.grid, &b.w
	b.flow.rowSize = size * s.width / len(g.cells)
	b.beginPart(gridPart, b.flow.rowSize, s.width)
	if table := b.tableFor(s.width); w.Flag(&b.flags.reshapes, s != g.shape || table != g.table) {
		s.write(w)
		w.Count(table)
		g.table = table
		b.detours++
	}
	g.shape, g.cut = s, c
	if w.Flag(&b.flags.isWhole, c == cut{} && len(g.cells)%s.width == 0) {
		w.Count(g.rows() - 1)
	} else {
		for _, n := range [...]int{c.first, len(g.cells) - 1, c.skip, c.missing} {
			w.Count(n)
		}
	}
	g.tables[g.table].Encode(w, g.cells, s.width, c.first)
}

// maxRows returns how many rows a grid may have, if they are like one that has the given size.
func (b *batchWriter) maxRows(rowSize, width int) int {
	b.restartIfDue(rowSize, width)
	return b.w.MaxRows(width)
}

func (b *batchReader) appendGrid(dst []byte) []byte {
	r, g := &b.r, &b.grid
	if r.Flag(&b.flags.reshapes) {
		g.shape, g.table = readShape(r), r.Count("a grid's table", maxGridTables-1)
	}
	width := g.shape.width
	if width == 0 || width > narrow && g.table > 0 {
		r.Fail("a grid has no shape, or is too wide for its table")
		return dst
	}
	var count int
	if g.cut = (cut{}); r.Flag(&b.flags.isWhole) {
		count = width * (1 + r.Count("the count of rows less one", r.MaxRows(width)-1))
	} else {
		g.cut.first = r.Count("the first column", width-1)
		count = 1 + r.Count("the count of cells less one", r.MaxRows(width)*width-g.cut.first-1)
		g.cut.skip = r.Count("the count of bytes to skip", maxSkip)
		g.cut.missing = r.Count("the count of missing bytes", math.MaxInt32)
		if g.shape.message != 0 {
			r.Fail("a grid of messages is cut")
		}
	}
	g.cells = slices.Grow(g.cells[:0], count)[:count]
	size := g.size(g.tables[g.table].Decode(r, g.cells, width, g.cut.first))
	if !b.hasRoom(dst, size-g.cut.skip-len("\r\n")) {
		return dst
	}
	if spare := dst[len(dst):cap(dst)]; len(spare) >= size+columns.Slack && g.cut.skip == 0 {
		return dst[:len(dst)+g.put(spare, r.Arena())]
	}
	// Growing dst for the slack could move it out of the caller's buffer.
	var scratch pool.Buffer
	defer scratch.Release()
	scratch.Grow(max(size+columns.Slack, 4<<10))
	out := scratch.B[:g.put(scratch.B[:size+columns.Slack], r.Arena())]
	return append(dst, out[min(g.cut.skip, len(out)):]...)
}

// size returns that of the grid's rows, given that of its values. It counts what a cut leaves out.
func (g *grid) size(values, nulls int) int {
	s, perRow := g.shape, 0
	switch {
	case !s.isLines():
		values += lengthSize * len(g.cells)
		perRow = countSize
	case s.isCSV:
		values += len(g.cells)
	default:
		values += len(g.cells) + nulls*len(textNull)
	}
	if s.message != 0 {
		perRow += wire.HeaderSize
	}
	if s.ending == crlf {
		perRow++
	}
	return values + perRow*g.rows()
}

// put writes the rows to out, which has room for them and for columns.Slack, and returns their size.
func (g *grid) put(out, arena []byte) (at int) {
	s, cells, lastEnd := g.shape, g.cells, 0
	for lacking := s.width - g.cut.first; len(cells) > 0; lacking = s.width {
		row := cells[:min(lacking, len(cells))]
		cells = cells[len(row):]
		start := at
		if s.message != 0 {
			at += wire.HeaderSize
		}
		if s.isLines() {
			at = putLine(out, at, arena, row, s)
			lastEnd = at - 1
			if len(row) == lacking {
				at = s.endLine(out, lastEnd)
			}
		} else {
			if lacking == s.width {
				at = putCount(out, at, s.width)
			}
			at = putFields(out, at, arena, row)
		}
		if s.message != 0 {
			wire.PutHeader(out[start:], s.message, at-start-wire.HeaderSize)
		}
	}
	switch last := g.cells[len(g.cells)-1].Size(); {
	case g.cut.missing == 0:
	case s.isLines():
		return lastEnd
	default:
		setLength(out, at-last-lengthSize, uint32(last+g.cut.missing))
	}
	return at
}
