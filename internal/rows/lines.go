package rows

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/pgpress/pgpress/internal/columns"
)

// textNull is how COPY's text format spells NULL.
const textNull = `\N`

// isLines tells a piece of COPY in text or CSV, which never has a zero byte, from binary data.
func (b *batchWriter) isLines(p []byte) bool {
	if f := b.flow; f.shape.width > 0 || len(f.tail) > 0 && f.dialect == (dialect{}) {
		return f.shape.isLines()
	}
	return bytes.IndexByte(p, 0) < 0 && !bytes.HasPrefix([]byte(binaryHeader), p)
}

// A quoting is what the last byte of a line so far has begun.
type quoting uint8

const (
	outsideQuotes quoting = iota
	insideQuotes
	afterEscape
)

// A lineEnd is where scanLine stopped.
type lineEnd struct {
	at      int // follows the last delimiter or newline
	state   lineState
	quoting quoting // at the end of an unfinished line
}

type lineState uint8

const (
	lineComplete lineState = iota
	lineUnfinished
	lineUnfit // it has too many fields, or lacks the shape's carriage return
)

// scanLine appends the whole fields of the line at buf[at:]. Quotes and escapes stay in
// the fields. buf has 8 bytes of capacity to spare.
func (d dialect) scanLine(cells []columns.Cell, buf []byte, at int, s shape, q quoting) ([]columns.Cell, lineEnd) {
	before, line := len(cells), buf[at:]
	newline := bytes.IndexByte(line, s.ending.last())
	if newline >= 0 {
		line = line[:newline]
	}
	end := lineEnd{state: lineUnfinished}
	if q != outsideQuotes || d.mayHideDelimiter(line) {
		cells, end = d.scanQuotedLine(cells, buf, at, q, s.ending.last())
	} else {
		most := min(len(line), columns.MaxWidth) + 1
		cells = slices.Grow(cells, most+1)
		var count int
		count, end.at = split(cells[before:before+most], buf[:at+len(line)], at, d.delimiter)
		cells = cells[:before+count]
		if newline >= 0 {
			cells = append(cells, columns.NewCell(end.at, at+newline))
			end = lineEnd{at: at + newline + 1}
		}
	}
	if len(cells)-before >= columns.MaxWidth {
		end.state = lineUnfit
	}
	if end.state == lineComplete && s.ending == crlf {
		last := &cells[len(cells)-1]
		if last.Size() == 0 || buf[end.at-2] != '\r' {
			end.state = lineUnfit
		} else {
			*last = columns.NewCell(last.Start(), end.at-2)
		}
	}
	markNulls(cells[before:], buf, s.isCSV)
	return cells, end
}

func (d dialect) mayHideDelimiter(line []byte) bool {
	if d.quote != 0 {
		return bytes.IndexByte(line, d.quote) >= 0
	}
	return d.escape != 0 && (bytes.Contains(line, []byte{d.escape, d.delimiter}) || len(line) > 0 && line[len(line)-1] == d.escape)
}

// split fills in the fields of buf[at:] that a delimiter follows, as far as there is
// room. It returns their count, and where the rest begins.
func split(fields []columns.Cell, buf []byte, at int, delimiter byte) (count, rest int) {
	for block := at; block < len(buf); block += 8 {
		found := columns.Matches(binary.LittleEndian.Uint64(buf[block:block+8]), delimiter)
		for ; found != 0; found &= found - 1 {
			end := block + bits.TrailingZeros64(found)>>3
			if end >= len(buf) || count >= len(fields) {
				return count, at
			}
			fields[count] = columns.NewCell(at, end)
			count++
			at = end + 1
		}
	}
	return count, at
}

func (d dialect) scanQuotedLine(cells []columns.Cell, buf []byte, at int, q quoting, newline byte) ([]columns.Cell, lineEnd) {
	before := len(cells)
	for i := at; i < len(buf) && len(cells)-before <= columns.MaxWidth; i++ {
		if q == insideQuotes && d.escape == 0 {
			closing := bytes.IndexByte(buf[i:], d.quote)
			if closing < 0 {
				break
			}
			i += closing
		}
		switch c := buf[i]; {
		case q == afterEscape && d.quote != 0:
			q = insideQuotes
		case q == afterEscape:
			q = outsideQuotes
		case c == 0:
		case c == d.quote:
			q = insideQuotes - q
		case c == d.escape && (q == insideQuotes || d.quote == 0):
			q = afterEscape
		case q == outsideQuotes && (c == d.delimiter || c == newline):
			cells = append(cells, columns.NewCell(at, i))
			at = i + 1
			if c == newline {
				return cells, lineEnd{at: at}
			}
		}
	}
	return cells, lineEnd{at: at, state: lineUnfinished, quoting: q}
}

// markNulls makes a NULL of each field that is spelled as one.
func markNulls(fields []columns.Cell, buf []byte, isCSV bool) {
	for i, v := range fields {
		if isCSV && v.Size() == 0 || !isCSV && v.Size() == len(textNull) && string(buf[v.Start():v.Start()+len(textNull)]) == textNull {
			fields[i] = columns.Null
		}
	}
}

// writeLines writes a piece of COPY in text or CSV.
func (b *batchWriter) writeLines(start, end int) {
	f := b.flow
	if f.state == lost {
		newline := bytes.IndexByte(b.bytes(start, end), f.shape.ending.last())
		if newline < 0 {
			b.writeLoose(start, end)
			return
		}
		b.writeLoose(start, start+newline+1)
		start += newline + 1
		f.restartAt(inStep)
	}
	for at := start - len(f.tail); start < end; start = max(start, at) {
		next := at
		if !b.isErratic() {
			next = b.writeLineGrid(at, start, end)
		}
		if next == at {
			b.writeOpaque(start, end)
			if f.lose(); b.w.Arena()[end-1] == f.shape.ending.last() {
				f.restartAt(inStep)
			}
			return
		}
		at = next
	}
}

// writeLineGrid writes the lines from at on that have one shape. The reader has all before
// sent. It returns where they end, which is at if there are too many fields.
func (b *batchWriter) writeLineGrid(at, sent, end int) int {
	f, buf := b.flow, b.w.Arena()[:end]
	s := f.shape
	if f.column == 0 && f.missing == 0 {
		s = b.shapeOfLine(at, end)
	}
	cells, last := f.dialect.scanLine(b.grid.cells[:0], buf, at, s, f.quoting)
	if last.state == lineUnfit && s.ending == crlf {
		s.ending = lf
		cells, last = f.dialect.scanLine(cells[:0], buf, at, s, f.quoting)
	}
	if s.width = f.column + len(cells); last.state != lineComplete {
		s.width = max(s.width+1, f.shape.width, b.copy.Columns)
	}
	if last.state == lineUnfit || s.width > columns.MaxWidth {
		return at
	}
	for rows := b.maxRows(last.at-at, s.width); last.state == lineComplete && last.at < end && rows > 1; rows-- {
		more, next := f.dialect.scanLine(cells, buf, last.at, s, outsideQuotes)
		count := len(more) - len(cells)
		// A line that runs on for long may have a stray quote, so it begins a grid of its own.
		if next.state == lineComplete && count != s.width || next.state == lineUnfit ||
			next.state == lineUnfinished && (count >= s.width || bytes.IndexByte(buf[last.at:], s.ending.last()) >= 0) {
			break
		}
		cells, last = more, next
	}

	c := cut{first: f.column, skip: sent - at}
	f.shape, f.column, f.missing = s, (f.column+len(cells))%s.width, 0
	stop := last.at
	if last.state == lineUnfinished && end-last.at > maxSkip {
		cells = append(cells, columns.NewCell(last.at, end))
		c.missing, stop = 1, end
		f.missing, f.quoting = 1, last.quoting
	} else if len(cells) > 0 {
		f.quoting = outsideQuotes
	}
	// Under a new dialect, the tail alone may hold whole fields.
	if b.grid.cells = cells; len(cells) > 0 && stop > sent {
		b.writeGrid(s, c, stop-at)
		sent, f.tail = stop, f.tail[:0]
	}
	if last.state == lineComplete {
		return stop
	}
	b.endWithTail(stop, sent, end)
	return end
}

// putLine writes fields to out[at:], each with the delimiter after it, and returns where they end.
func putLine(out []byte, at int, arena []byte, fields []columns.Cell, s shape) int {
	for _, v := range fields {
		at = columns.Copy(out, at, arena, v)
		if v.IsNull() && !s.isCSV {
			out[at], out[at+1] = textNull[0], textNull[1]
			at += len(textNull)
		}
		out[at] = s.delimiter
		at++
	}
	return at
}

func (s shape) endLine(out []byte, at int) int {
	if s.ending == crlf {
		out[at] = '\r'
		at++
	}
	out[at] = s.ending.last()
	return at + 1
}
