package coding

import (
	"slices"

	"github.com/pgpress/pgpress/internal/columns/entropy"
)

func (c *template) decode(r *Reader, values []Value, at place) {
	c.start()
	c.readNewSteps(r)
	path := c.readPath(r, len(values))
	if r.Err() != nil {
		return
	}
	order, literals := c.arrange(path, r.Rows.Take(min(len(path), len(c.columns))))
	if int(c.counts[noHole]) != len(values) || c.last != endStep {
		r.Fail("a template's path does not make %d values", len(values))
		return
	}
	fillings := r.Values.Take(len(path))
	c.placeRows(fillings, values, path)
	for _, hole := range order {
		if stretch := c.takeStretch(fillings, hole); hole != noHole {
			c.columns[hole].decode(r, stretch, at.part())
		}
	}
	if buf, start, ok := r.makeRoom(literals + totalSize(fillings)); ok {
		for i, v := range values {
			end, steps := c.assemble(buf, start, fillings, path)
			values[i] = NewValue(start, end, v.row())
			path = path[steps:]
			start = end
		}
	}
}

func (c *template) readNewSteps(r *Reader) {
	if !r.Flag(&c.hasNew) {
		return
	}
	count := r.Count("the count of new steps", maxSteps-r.steps)
	r.steps += count
	for range count {
		literal := r.takeTerminated()
		code := r.Count("the hole of a step", len(c.columns))
		if literal.Size() > r.heapRoom() {
			r.Fail("the dictionaries and templates hold more than %d bytes", heapSize)
		}
		switch {
		case r.Err() != nil:
			return
		case code == 0:
			c.addStep(r.keep(literal), c.addHole())
		default:
			c.addStep(r.keep(literal), uint16(code-1))
		}
	}
}

// readPath returns the steps that make n values.
func (c *template) readPath(r *Reader, n int) []uint16 {
	length := n + r.Count("the count of holes", maxItems)
	if !r.admit(length) {
		return nil
	}
	path := r.Rows.Take(length)
	codes := r.Scratch.Take(min(length, entropy.MaxList))
	for run := range slices.Chunk(path, entropy.MaxList) {
		c.path.Read(&r.Reader.Reader, codes[:len(run)])
		if !c.followCodes(run, codes) {
			r.Fail("a path leaves its template of %d steps", len(c.steps))
			return nil
		}
	}
	return path
}

// followCodes is the reverse of codePath. It reports whether all the steps exist.
func (c *template) followCodes(path []uint16, codes []int64) bool {
	steps, last := c.steps, c.last
	for i, code := range codes[:len(path)] {
		id := uint64(code - 1)
		if code == 0 {
			id = uint64(steps[last].next)
		}
		if id >= uint64(len(steps)) {
			return false
		}
		path[i] = uint16(id)
		last = advance(steps, last, uint16(id))
	}
	c.last = last
	return true
}

// placeRows gives each filling the row of its value.
func (c *template) placeRows(fillings, values []Value, path []uint16) {
	steps, cursors := c.steps, c.cursors
	value := 0
	for _, id := range path {
		hole := steps[id].hole
		fillings[cursors[hole]] = Null(values[value].row())
		cursors[hole]++
		if hole == noHole {
			value++
		}
	}
}

// assemble writes the path's first value to buf[at:]. It returns where that ends, and
// how many steps it took.
func (c *template) assemble(buf []byte, at int, fillings []Value, path []uint16) (end, taken int) {
	for i, id := range path {
		s := &c.steps[id]
		at = Copy(buf, at, buf, s.literal)
		if s.hole == noHole {
			return at, i + 1
		}
		cursor := &c.cursors[s.hole]
		at = Copy(buf, at, buf, fillings[*cursor])
		*cursor++
	}
	return at, len(path)
}
