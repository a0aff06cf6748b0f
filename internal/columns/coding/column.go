package coding

import (
	"slices"

	"github.com/pgpress/pgpress/internal/columns/entropy"
)

// A column is a place in the format where like values are written, none of them
// NULL. It has a coding, which stays until the writer announces another. The zero
// column is ready.
type column struct {
	coding        coding
	excepted      *exceptionColumn
	review        review
	echo          *echo // nil until the writer has seen enough to listen for one
	id            uint8
	changes       entropy.Flag
	hasExceptions entropy.Flag
	runLength     runLength
}

// An exceptionColumn has the values that a column's coding does not fit.
type exceptionColumn struct {
	positions positions
	column    column
}

func (c *column) exceptions() *exceptionColumn {
	if c.excepted == nil {
		c.excepted = new(exceptionColumn)
	}
	return c.excepted
}

// encode writes the values, and may overwrite them.
func (c *column) encode(w *Writer, values []Value, at place) {
	w.work += len(values)
	for chunk := range slices.Chunk(values, entropy.MaxList) {
		lent := markScratch(&w.History, &w.Values)
		before := w.Written()
		c.encodeChunk(w, c.runLength.remove(w, chunk), at)
		c.review.isCostly = w.Written()-before >= len(chunk)
		lent.release(&w.History, &w.Values)
	}
}

func (c *column) encodeChunk(w *Writer, values []Value, at place) {
	c.writeCoding(w, values, at)
	exceptions := c.coding.findExceptions(w, values, w.Scratch.Take(len(values))[:0])
	c.review.record(len(values), len(exceptions))
	if !w.Flag(&c.hasExceptions, len(exceptions) > 0) {
		c.coding.encode(w, values, at)
		return
	}
	others := w.Values.Take(len(exceptions))
	values = separate(values, exceptions, others)
	e := c.exceptions()
	e.positions.write(w, exceptions)
	if len(values) > 0 {
		c.coding.encode(w, values, at)
	}
	e.column.encode(w, others, at.rest())
}

// writeCoding chooses a coding if one is due, and says whether it has changed.
func (c *column) writeCoding(w *Writer, values []Value, at place) {
	isFirst := c.coding == nil
	changed := (isFirst || c.review.isDue(len(values), c.id)) && c.choose(w, values, at)
	if c.listen(w, values) {
		changed = c.choose(w, values, at) || changed
	}
	if !isFirst {
		w.Flag(&c.changes, changed)
	}
	if !changed {
		return
	}
	w.Bits(uint64(c.id), idBits)
	c.coding.parameters(headerWriter{w})
	if c.id != verbatimID {
		w.codings++
	}
	if !isFirst {
		w.stale++
	}
}

// decode gives their bytes to values that have only their rows.
func (c *column) decode(r *Reader, values []Value, at place) {
	r.work += len(values)
	for chunk := range slices.Chunk(values, entropy.MaxList) {
		lent := markScratch(&r.History, &r.Values)
		firsts, starts := c.runLength.read(r, chunk)
		c.decodeChunk(r, firsts, at)
		spread(chunk, firsts, starts)
		lent.release(&r.History, &r.Values)
	}
}

func (c *column) decodeChunk(r *Reader, values []Value, at place) {
	if c.coding == nil || r.Flag(&c.changes) {
		c.readCoding(r, at.depth)
	}
	if r.Err() != nil {
		return
	}
	if !r.Flag(&c.hasExceptions) {
		c.coding.decode(r, values, at)
		return
	}
	e := c.exceptions()
	exceptions := e.positions.read(r, len(values))
	others := r.Values.Take(len(exceptions))
	fitting := separate(values, exceptions, others)
	if len(fitting) > 0 {
		c.coding.decode(r, fitting, at)
	}
	e.column.decode(r, others, at.rest())
	rejoin(values, exceptions, others)
}

func (c *column) readCoding(r *Reader, depth int) {
	id := int(r.Bits(idBits))
	switch {
	case depth > maxDepth:
		r.Fail("columns nest more than %d deep", maxDepth)
	case id >= len(kinds):
		r.Fail("there is no coding %d", id)
	case id != verbatimID && r.codings == maxCodings:
		r.Fail("there are more than %d codings", maxCodings)
	}
	if r.Err() != nil {
		return
	}
	if id != verbatimID {
		r.codings++
	}
	c.id = uint8(id)
	c.coding = kinds[id].blank()
	c.coding.parameters(headerReader{r})
}
