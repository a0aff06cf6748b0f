package rows

import (
	"bytes"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/wire"
)

// A probe is what a first look at a batch has found.
type probe struct {
	// shape is that of most rows. Its width is 0 if no whole row was seen.
	shape   shape
	rowSize int
	// The batch lies in the arena from start to end. If the shape asks for an
	// envelope, the headers are left out, and the flow's tail comes just before start.
	start, end int
	firstRow   int // of flowing tuples
}

// isWorthSplitting is false for lines of next to nothing but delimiters. zstd is much
// quicker with those, and no larger.
func (p probe) isWorthSplitting() bool {
	return p.shape.width == 0 || p.rowSize > 2+3*p.shape.width/2
}

// probe copies the batch into the arena, and reports whether it seems to hold rows.
func (b *batchWriter) probe(rows wire.Segment) (probe, bool) {
	typ := rows.Continues
	if len(rows.Starts) > 0 {
		typ = rows.Bytes[rows.Starts[0]]
	}
	if len(rows.Starts) > 0 && (typ == wire.DataRow || typ == wire.CopyData && b.flow.state != inLine) {
		if p, ok := b.probeMessages(rows, typ); ok {
			return p, p.isWorthSplitting()
		}
	}
	if typ != wire.CopyData || !fitsEnvelope(rows) {
		return probe{}, false
	}
	return b.probeFlow(rows)
}

// probeMessages looks whether a message in the middle of the batch is a row.
func (b *batchWriter) probeMessages(rows wire.Segment, typ byte) (probe, bool) {
	middle := int(rows.Starts[(len(rows.Starts)-1)/2])
	_, body, _, ok := wire.Cut(rows.Bytes[middle:])
	if !ok {
		return probe{}, false
	}
	p := probe{start: b.w.Add(rows.Bytes).Start(), rowSize: len(rows.Bytes) / len(rows.Starts)}
	p.end = len(b.w.Arena())

	at := p.start + middle + wire.HeaderSize
	buf := b.w.Arena()[:at+len(body)]
	p.shape = shape{layout: tuples}
	b.table.cells, ok = scanRow(b.table.cells[:0], buf, at, p.shape)
	if !ok && typ == wire.CopyData && isText(body) {
		p.shape = b.probeLine(buf, at)
		b.table.cells, ok = scanRow(b.table.cells[:0], buf, at, p.shape)
	}
	if !ok {
		b.w.Begin(len(rows.Bytes), b.effort)
		return probe{}, false
	}
	p.shape.message = typ
	p.shape.width = len(b.table.cells)
	return p, true
}

// probeFlow looks for rows in the bodies of the batch's messages.
func (b *batchWriter) probeFlow(rows wire.Segment) (probe, bool) {
	b.w.Add(b.flow.tail)
	p := probe{start: b.w.Add(rows.Head()).Start()}
	for i := range rows.Starts {
		b.w.Add(rows.Message(i).Body)
	}
	p.end = len(b.w.Arena())
	buf, payload := b.w.Arena(), b.w.Arena()[p.start:]
	switch {
	case len(payload) == 0:
		return p, false
	case !isText(payload):
		p.firstRow, p.shape.width = b.table.findTuple(buf, p.start, b.table.shape.width)
		_, end := scanTuple(b.table.cells[:0], buf, p.firstRow)
		p.rowSize = end - p.firstRow
		return p, p.shape.width > 0
	case b.flow.state == inLine:
		p.shape = shape{layout: lines, delimiter: b.table.shape.delimiter}
	default:
		// The first line may be a heading, or the end of one.
		p.shape = b.probeLine(buf, p.start+bytes.IndexByte(payload[:len(payload)/2], '\n')+1)
	}
	p.rowSize = max(len(payload)/(1+bytes.Count(payload, []byte("\n"))), 1)
	return p, p.isWorthSplitting()
}

// probeLine returns the shape of the line at buf[at:]. It keeps the delimiter that is
// in use if that gives the same width.
func (b *batchWriter) probeLine(buf []byte, at int) shape {
	measure := func(delimiter byte) shape {
		s := shape{layout: lines, delimiter: delimiter}
		var end lineEnd
		b.table.cells, end = scanLine(b.table.cells[:0], buf, at, s, false)
		if end.complete {
			s.width = min(len(b.table.cells), columns.MaxWidth)
		}
		return s
	}
	if old := b.table.shape; old.layout == lines && old.width > 1 {
		if s := measure(old.delimiter); s.width == old.width || s.width == 0 {
			return s
		}
	}
	line, _, _ := bytes.Cut(buf[at:], []byte("\n"))
	return measure(likelyDelimiter(line))
}

// isText tells COPY in text or CSV, which never has a zero byte, from binary data.
func isText(p []byte) bool { return bytes.IndexByte(p, 0) < 0 }
