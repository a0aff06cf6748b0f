package rows

import (
	"slices"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// A batchReader puts the parts of a batch together.
type batchReader struct {
	r        columns.Reader
	table    table
	flags    batchFlags
	envelope envelope

	// column and tailSize say where the last table of flowing lines stopped.
	column, tailSize int
}

func (b *batchReader) forget() {
	b.r.Reset()
}

func (b *batchReader) restart() {
	b.table.shape = shape{}
	b.flags = batchFlags{}
	b.envelope.lastSize = 0
	b.column = 0
	b.tailSize = 0
}

// read appends the plain bytes of the batch that the Reader has opened.
func (b *batchReader) read(dst []byte) ([]byte, error) {
	r := &b.r
	b.envelope.head = 0
	b.envelope.sizes = b.envelope.sizes[:0]
	enveloped := r.Flag(&b.flags.hasEnvelope)
	if enveloped {
		b.readEnvelope()
	}
	start := len(dst)
	dst = append(dst, make([]byte, b.envelope.headersSize())...)
	for more := true; more && r.Err() == nil; more = r.Flag(&b.flags.hasPart) {
		before := len(dst)
		room := start + MaxBatch - before
		if r.Flag(&b.flags.isTable) {
			dst = b.appendTable(dst, room, enveloped)
		} else {
			var err error
			if dst, err = columns.ReadValue(dst, r.Loose(room+1), room); err != nil {
				r.Fail("%w", err)
			}
		}
		if len(dst) == before {
			r.Fail("a part of a batch is empty")
		}
	}
	if enveloped && r.Err() == nil && !b.envelope.insertHeaders(dst[start:]) {
		r.Fail("the sizes in an envelope do not match its contents")
	}
	return dst, r.Close()
}

// appendTable appends at most room bytes.
func (b *batchReader) appendTable(dst []byte, room int, enveloped bool) []byte {
	r, t := &b.r, &b.table
	if r.Flag(&b.flags.reshapes) {
		t.shape = readShape(r, enveloped)
	}
	if t.shape.width == 0 || enveloped != (t.shape.message == 0) {
		r.Fail("a table lacks a shape that suits its batch")
		return dst
	}
	if t.shape.flows() {
		return b.appendFlowingLines(dst, room)
	}
	rows := 1 + r.Count("the count of rows less one", r.MaxRows(t.shape.width)-1)
	t.first = 0
	return b.appendCells(dst, rows*t.shape.width, room)
}

// appendCells reads so many cells, and appends at most room bytes for them.
func (b *batchReader) appendCells(dst []byte, count, room int) []byte {
	r, t := &b.r, &b.table
	t.cells = slices.Grow(t.cells[:0], count)[:count]
	size, nulls := t.columns.Decode(r, t.cells, t.shape.width, t.first)
	if t.shape.layout == lines {
		size = t.linesSize(size, nulls)
	} else {
		size = t.tuplesSize(size)
	}
	if t.shape.message != 0 {
		size += wire.HeaderSize * t.rows()
	}
	if size > room {
		r.Fail("a batch stands for more than %d bytes", MaxBatch)
	}
	if r.Err() != nil {
		return dst
	}
	if spare := dst[len(dst):cap(dst)]; len(spare) >= size+columns.Slack {
		t.put(spare, r.Arena())
		return dst[:len(dst)+size]
	}
	// Growing dst for the slack could move it out of the caller's buffer.
	var scratch pool.Buffer
	defer scratch.Release()
	scratch.Grow(size + columns.Slack)
	t.put(scratch.B[:size+columns.Slack], r.Arena())
	return append(dst, scratch.B[:size]...)
}

// appendFlowingLines is the counterpart of batchWriter.writeFlowingTable.
func (b *batchReader) appendFlowingLines(dst []byte, room int) []byte {
	r, t := &b.r, &b.table
	skip := 0
	t.first = 0
	if r.Flag(&b.flags.resumes) {
		t.first = b.column
		skip = b.tailSize
	}
	if t.first >= t.shape.width {
		r.Fail("a table of %d columns resumes a line after %d", t.shape.width, t.first)
		return dst
	}
	count := r.Count("the count of fields", r.MaxRows(t.shape.width)*t.shape.width-t.first)
	isCut := r.Flag(&b.flags.isCut)
	var echo int
	var tail []byte
	if !isCut && r.Flag(&b.flags.hasTail) {
		echo = r.Count("the size of an echo", maxTail)
		tail = r.Loose(maxTail - echo)
	}

	start := len(dst)
	dst = b.appendCells(dst, count, room+skip+1)
	if r.Err() != nil {
		return dst
	}
	above := t.above(r.Arena())
	if echo > len(above) || isCut && count == 0 {
		r.Fail("a table ends with a part of a field that it lacks")
		return dst
	}
	if isCut {
		dst = dst[:len(dst)-1]
		count--
	}
	dst = append(append(dst, above[:echo]...), tail...)
	b.column = (t.first + count) % t.shape.width
	b.tailSize = echo + len(tail)
	if size := len(dst) - start - skip; size < 0 || size > room {
		r.Fail("a table of lines stands for %d bytes", size)
		return dst
	}
	return slices.Delete(dst, start, start+skip)
}
