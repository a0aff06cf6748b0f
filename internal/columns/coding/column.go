package coding

import (
	"slices"

	"github.com/pgpress/pgpress/internal/columns/entropy"
)

// A column is a place in the format where like values are written, none of them
// NULL. It has a coding, which stays until the writer announces another. The zero
// column is ready.
type column struct {
	coding     coding
	exceptions *exceptions
	review     review
	id         uint8
	changes    entropy.Flag
	hasMisfits entropy.Flag
	repeats    repeats
}

// exceptions are the values that a column's coding does not fit.
type exceptions struct {
	positions positions
	column    column
}

func (c *column) ensureExceptions() *exceptions {
	if c.exceptions == nil {
		c.exceptions = new(exceptions)
	}
	return c.exceptions
}

// encode writes the values, and may overwrite them.
func (c *column) encode(w *Writer, values []Value, at place) {
	for run := range slices.Chunk(values, entropy.MaxList) {
		lent := markScratch(&w.History, &w.Values)
		c.encodeRun(w, c.repeats.remove(w, run), at)
		lent.release(&w.History, &w.Values)
	}
}

func (c *column) encodeRun(w *Writer, values []Value, at place) {
	c.writeCoding(w, values, at)
	misfits := c.coding.sift(w, values, w.Scratch.Take(len(values))[:0])
	c.review.record(len(values), len(misfits))
	if !w.Flag(&c.hasMisfits, len(misfits) > 0) {
		c.coding.encode(w, values, at)
		return
	}
	others := w.Values.Take(len(misfits))
	values = separate(values, misfits, others)
	e := c.ensureExceptions()
	e.positions.write(w, misfits)
	if len(values) > 0 {
		c.coding.encode(w, values, at)
	}
	e.column.encode(w, others, at.rest())
}

// writeCoding chooses a coding if one is due, and says whether it has changed.
func (c *column) writeCoding(w *Writer, values []Value, at place) {
	isFirst := c.coding == nil
	changed := (isFirst || c.review.isDue(len(values), c.id)) && c.choose(w, values, at)
	if !isFirst {
		w.Flag(&c.changes, changed)
	}
	if !changed {
		return
	}
	w.Bits(uint64(c.id), idBits)
	c.coding.parameters(headerWriter{w})
	if c.id != textID {
		w.codings++
	}
	if !isFirst {
		w.stale++
	}
}

// decode gives their bytes to values that have only their rows.
func (c *column) decode(r *Reader, values []Value, at place) {
	for run := range slices.Chunk(values, entropy.MaxList) {
		lent := markScratch(&r.History, &r.Values)
		firsts, starts := c.repeats.read(r, run)
		c.decodeRun(r, firsts, at)
		spread(run, firsts, starts)
		lent.release(&r.History, &r.Values)
	}
}

func (c *column) decodeRun(r *Reader, values []Value, at place) {
	if c.coding == nil || r.Flag(&c.changes) {
		c.readCoding(r, at.depth)
	}
	if r.Err() != nil {
		return
	}
	if !r.Flag(&c.hasMisfits) {
		c.coding.decode(r, values, at)
		return
	}
	e := c.ensureExceptions()
	misfits := e.positions.read(r, len(values))
	others := r.Values.Take(len(misfits))
	fitting := separate(values, misfits, others)
	if len(fitting) > 0 {
		c.coding.decode(r, fitting, at)
	}
	e.column.decode(r, others, at.rest())
	rejoin(values, misfits, others)
}

func (c *column) readCoding(r *Reader, depth int) {
	id := int(r.Bits(idBits))
	switch {
	case depth > maxDepth:
		r.Fail("columns nest more than %d deep", maxDepth)
	case id >= len(kinds):
		r.Fail("there is no coding %d", id)
	case id != textID && r.codings == maxCodings:
		r.Fail("there are more than %d codings", maxCodings)
	}
	if r.Err() != nil {
		return
	}
	if id != textID {
		r.codings++
	}
	c.id = uint8(id)
	c.coding = kinds[id].blank()
	c.coding.parameters(headerReader{r})
}
