package rows

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/wire"
)

// A flow is where a stream of rows stands between two batches. COPY FROM is cut anywhere, and
// so is a row that is larger than a batch.
//
// Whole fields go to their columns, even if their row is cut. So do the parts of a long field.
// The start of a short one is the tail, which goes loose. The next grid has that field whole,
// where it costs no more than any other, and the reader skips what it has already put out.
type flow struct {
	state     flowState
	shape     shape // without a message; its width is 0 until one is known
	dialect   dialect
	rowSize   int
	hasHeader bool // that of binary COPY has come

	column  int    // of the next field
	tail    []byte // the start of that field
	missing int    // bytes of a tuple's long field that are yet to come
	quoting quoting
}

type flowState uint8

const (
	inStep flowState = iota
	lost             // somewhere in a row
)

func (f *flow) isAtRow() bool {
	return f.state == inStep && f.column == 0 && len(f.tail) == 0 && f.missing == 0
}

func (f *flow) restartAt(state flowState) {
	f.state, f.column, f.tail, f.missing, f.quoting = state, 0, f.tail[:0], 0, outsideQuotes
}

func (f *flow) lose() { f.restartAt(lost) }

// isErratic reports whether a batch has changed course so often that its bytes are no table.
func (b *batchWriter) isErratic() bool { return b.detours > 24 }

// writeRows writes messages as grids where each is a row, and otherwise lets their bodies flow.
func (b *batchWriter) writeRows(s wire.Stretch) {
	typ := s.Type()
	at := b.start + s.Head
	b.writeFlow(b.start, at, typ)
	for at < b.end {
		if typ == wire.DataRow {
			b.flow.restartAt(inStep)
		}
		if end := b.writeMessages(at, typ); end > at {
			at = end
			continue
		}
		_, body, rest, isWhole := wire.Cut(b.bytes(at, b.end))
		end := b.end - len(rest)
		switch {
		case b.isErratic() && typ == wire.DataRow:
			b.writeOpaque(at, b.end)
			b.flow.lose()
			return
		case typ == wire.CopyData && !b.beginsTable(body, end):
			b.writeEnvelope(at)
			return
		case isWhole && typ == wire.DataRow:
			end = b.skipNonRows(end)
			b.writeOpaque(at, end)
		default:
			if !isWhole {
				end = b.end
			}
			b.writeLoose(at, at+wire.HeaderSize)
			b.writeFlow(at+wire.HeaderSize, end, typ)
		}
		at = end
	}
}

// beginsTable reports whether a body is the start of binary COPY, with a message for each tuple after it.
func (b *batchWriter) beginsTable(body []byte, next int) bool {
	_, ok := b.scanMessage(nil, next, shape{message: wire.CopyData})
	return ok && hasBinaryHeader(body) && !b.isErratic()
}

func (b *batchWriter) skipNonRows(at int) int {
	for {
		_, _, rest, isWhole := wire.Cut(b.bytes(at, b.end))
		if _, isRow := b.scanMessage(b.grid.cells[:0], at, shape{message: wire.DataRow}); isRow || !isWhole {
			return at
		}
		at = b.end - len(rest)
	}
}

// writeMessages writes one grid of the messages that are rows of one shape, and returns where they end.
func (b *batchWriter) writeMessages(at int, typ byte) int {
	f := b.flow
	_, body, _, isWhole := wire.Cut(b.bytes(at, b.end))
	if !isWhole || !f.isAtRow() || b.isErratic() {
		return at
	}
	s := shape{message: typ}
	if typ == wire.CopyData && b.isLines(body) {
		s = b.shapeOfLine(at+wire.HeaderSize, at+wire.HeaderSize+len(body))
		s.message = typ
	}
	cells, ok := b.scanMessage(b.grid.cells[:0], at, s)
	if !ok {
		return at
	}
	s.width = len(cells)
	start := at
	for rows := b.maxRows(usualSize(b.bytes(at, b.end)), s.width); ok; {
		at += wire.HeaderSize + wire.SizeAt(b.bytes(at, b.end))
		b.grid.cells = cells
		if rows--; rows == 0 {
			break
		}
		cells, ok = b.scanMessage(cells, at, s)
		ok = ok && len(cells)-len(b.grid.cells) == s.width
	}
	b.writeGrid(s, cut{}, at-start)
	f.shape = s
	f.shape.message = 0
	return at
}

// usualSize returns the mean size of the first few messages.
func usualSize(messages []byte) int {
	rest, count := messages, 0
	for ok := true; ok && count < 8; count++ {
		_, _, rest, ok = wire.Cut(rest)
		ok = ok && len(rest) > 0
	}
	return (len(messages) - len(rest)) / count
}

// scanMessage appends the fields of the message at an offset, and reports whether that is exactly one row.
func (b *batchWriter) scanMessage(cells []columns.Cell, at int, s shape) ([]columns.Cell, bool) {
	arena := b.w.Arena()
	typ, body, _, ok := wire.Cut(arena[at:b.end])
	if !ok || typ != s.message {
		return cells, false
	}
	at += wire.HeaderSize
	row := arena[:at+len(body)]
	if !s.isLines() {
		cells, end := scanTuple(cells, row, at)
		return cells, end == len(row)
	}
	cells, end := b.flow.dialect.scanLine(cells, row, at, s, outsideQuotes)
	return cells, end.state == lineComplete && end.at == len(row)
}

// writeFlow writes bytes that continue the stream of rows.
func (b *batchWriter) writeFlow(start, end int, typ byte) {
	if start == end {
		return
	}
	if len(b.flow.tail) > 0 {
		b.w.Add(b.flow.tail)
		moved := b.w.Add(b.bytes(start, end))
		start, end = moved.Start(), moved.Start()+moved.Size()
	}
	b.writeJoined(start, end, typ)
}

// writeJoined is writeFlow for bytes that have the flow's tail just before them.
func (b *batchWriter) writeJoined(start, end int, typ byte) {
	if typ == wire.CopyData && b.isLines(b.bytes(start, end)) {
		b.writeLines(start, end)
	} else {
		b.writeTuples(start, end, typ)
	}
}

// endWithTail sends what the reader lacks of the bytes from a field's start on, and keeps them all.
func (b *batchWriter) endWithTail(field, sent, end int) {
	b.writeLoose(max(field, sent), end)
	b.flow.tail = append(b.flow.tail[:0], b.bytes(field, end)...)
}

// An envelope says where the headers of CopyData messages stand among the other bytes of
// a batch, when those are cut without regard to rows.
type envelope struct {
	start int     // in the output
	sizes []int32 // of the bodies; the last may reach beyond the batch
}

// writeEnvelope writes all the messages from an offset on.
func (b *batchWriter) writeEnvelope(at int) {
	messages := wire.Stretch{Bytes: b.bytes(at, b.end)}
	b.w.Add(b.flow.tail)
	start := len(b.w.Arena())
	for _, piece := range messages.Pieces() {
		b.w.Add(piece.Body)
	}
	end := len(b.w.Arena())
	rowSize, width := b.estimateRows(start, end)
	b.beginPart(envelopePart, rowSize, width)
	count := 0
	for _, piece := range messages.Pieces() {
		b.w.Flag(&b.flags.hasMessage[min(count, 1)], true)
		if !b.w.Flag(&b.flags.sameSize, piece.Size == b.flags.lastSize) {
			b.w.Count(piece.Size)
		}
		b.flags.lastSize = piece.Size
		count++
	}
	b.w.Flag(&b.flags.hasMessage[1], false)
	if start < end {
		b.writeJoined(start, end, wire.CopyData)
	}
}

// estimateRows returns about the size and the width of the rows in a piece of COPY. A client
// may send its first piece before the server has announced the width.
func (b *batchWriter) estimateRows(start, end int) (rowSize, width int) {
	const usualRowSize = 100
	rowSize, width = cmp.Or(b.flow.rowSize, usualRowSize), cmp.Or(b.flow.shape.width, b.copy.Columns)
	switch p := b.bytes(start, end); {
	case b.parts > 0, b.flow.rowSize > 0, len(p) == 0:
	case b.isLines(p):
		buf, lines := b.w.Arena()[:end], endingOf(p, lf)
		cells, _ := b.chooseDialect(buf, start, lines).scanLine(b.grid.cells[:0], buf, start, shape{ending: lines}, outsideQuotes)
		rowSize, width = len(p)/(1+bytes.Count(p, []byte{lines.last()})), cmp.Or(width, len(cells))
	case hasBinaryHeader(p) && len(p) >= len(binaryHeader)+countSize:
		width = int(binary.BigEndian.Uint16(p[len(binaryHeader):]))
	}
	return rowSize, width
}

// openEnvelope reads the sizes, and appends room for the headers.
func (b *batchReader) openEnvelope(dst []byte) []byte {
	r, e := &b.r, &b.envelope
	if len(e.sizes) > 0 {
		r.Fail("a batch has two envelopes")
	}
	e.start = len(dst)
	for b.hasRoom(dst, 0) && r.Flag(&b.flags.hasMessage[min(len(e.sizes), 1)]) {
		if !r.Flag(&b.flags.sameSize) {
			b.flags.lastSize = r.Count("the size of a message", wire.MaxBody)
		}
		e.sizes = append(e.sizes, int32(b.flags.lastSize))
		dst = append(dst, make([]byte, wire.HeaderSize)...)
	}
	return dst
}

// insertHeaders spreads the bodies over their room, and reports whether they have the right size.
func (e *envelope) insertHeaders(out []byte) bool {
	if len(e.sizes) == 0 {
		return true
	}
	at, bodies := e.start, out[e.start+wire.HeaderSize*len(e.sizes):]
	for i, size := range e.sizes {
		n := min(int(size), len(bodies))
		if n < int(size) && i < len(e.sizes)-1 {
			return false
		}
		wire.PutHeader(out[at:], wire.CopyData, int(size))
		at += wire.HeaderSize + copy(out[at+wire.HeaderSize:], bodies[:n])
		bodies = bodies[n:]
	}
	return len(bodies) == 0
}
