package coding

import (
	"slices"

	"github.com/pgpress/pgpress/internal/columns/entropy"
)

// A template writes each value as a path through steps. A step is a literal, and
// then either a hole, which the next value of the step's column fills, or the end
// of the value. It serves JSON, whose literals are the keys and the punctuation,
// and patterns such as addresses, whose holes are digits.
type template struct {
	steps []step
	last  uint16 // the latest step
	path  entropy.List

	// These are indexed by hole. In a chunk, each hole has a stretch of one list.
	columns []*column
	counts  []int32
	cursors []int32

	hasNew  entropy.Flag
	written struct{ steps, holes int } // that the reader knows
	cutter  *cutter
}

type step struct {
	literal Value
	hole    uint16
	next    uint16 // the step that followed it the last time
}

// noHole is the hole of a step that ends a value. It has no column, and is always
// filled with nothing, which spares the loops a branch.
const noHole = 0

// Every template begins with two steps without a literal, which can make any value.
const (
	anyStep = iota
	endStep
)

// maxSteps bounds all templates together.
const maxSteps = 1536

func fitTemplate(s *sample) coding {
	switch {
	case s.most(looksJSON) && shareKeys(s):
		return &template{cutter: &cutter{syntax: jsonSyntax{}}}
	case sharePattern(s):
		return &template{cutter: &cutter{syntax: patternSyntax{}}}
	}
	return nil
}

func (c *template) parameters(header) {}

func (c *template) start() {
	if c.steps != nil {
		return
	}
	c.addHole()
	c.addStep(0, c.addHole())
	c.addStep(0, noHole)
	c.last = endStep
	c.written.steps = len(c.steps)
	c.written.holes = len(c.columns)
}

func (c *template) addHole() uint16 {
	c.columns = append(c.columns, new(column))
	c.counts = append(c.counts, 0)
	c.cursors = append(c.cursors, 0)
	return uint16(len(c.columns) - 1)
}

// addStep adds a step, which expects the one that will be added after it.
func (c *template) addStep(literal Value, hole uint16) {
	c.steps = append(c.steps, step{literal: literal, hole: hole, next: uint16(len(c.steps) + 1)})
}

// advance moves on from the last step to another, and returns the new last step. All
// values start from endStep, and no step learns to expect anyStep.
func advance(steps []step, last, id uint16) uint16 {
	if id != anyStep {
		steps[last].next = id
	}
	if steps[id].hole == noHole {
		return endStep
	}
	return id
}

// arrange gives each hole on a path its stretch, with the cursor at the start. It returns
// the holes in the order in which they first come, and the size of the literals.
func (c *template) arrange(path, room []uint16) (order []uint16, literals int) {
	steps, counts := c.steps, c.counts
	found := 0
	for _, id := range path {
		s := &steps[id]
		literals += s.literal.Size()
		if counts[s.hole] == 0 {
			room[found] = s.hole
			found++
		}
		counts[s.hole]++
	}
	start := int32(0)
	for _, hole := range room[:found] {
		c.cursors[hole] = start
		start += counts[hole]
	}
	return room[:found], literals
}

// takeStretch returns a hole's stretch once it is filled, and sets the cursor back.
func (c *template) takeStretch(fillings []Value, hole uint16) []Value {
	end := c.cursors[hole]
	c.cursors[hole] -= c.counts[hole]
	c.counts[hole] = 0
	return fillings[c.cursors[hole]:end]
}

func (c *template) findExceptions(w *Writer, values []Value, exceptions []int64) []int64 {
	c.start()
	w.parts.items = w.parts.items[:0]
	w.parts.steps = w.parts.steps[:0]
	for i, v := range values {
		before := len(w.parts.steps)
		c.cutter.cut(w, c, v)
		if v.Size() == 0 || !w.admit(len(w.parts.steps)-before) {
			w.parts.items = w.parts.items[:before]
			w.parts.steps = w.parts.steps[:before]
			exceptions = append(exceptions, int64(i))
		}
	}
	return exceptions
}

func (c *template) encode(w *Writer, values []Value, at place) {
	path := w.parts.steps
	c.cutter.addShortcuts(w, c, len(values))
	c.writeNewSteps(w)
	w.Count(len(path) - len(values))
	codes := w.Scratch.Take(min(len(path), entropy.MaxList))
	for chunk := range slices.Chunk(path, entropy.MaxList) {
		c.codePath(codes[:len(chunk)], chunk)
		c.path.Write(&w.Writer.Writer, codes[:len(chunk)])
	}
	order, _ := c.arrange(path, w.Rows.Take(min(len(path), len(c.columns))))
	fillings := w.Values.Take(len(path))
	c.distribute(fillings, w.parts.items, path)
	for _, hole := range order {
		if stretch := c.takeStretch(fillings, hole); hole != noHole {
			c.columns[hole].encode(w, stretch, at.part())
		}
	}
}

// codePath sets a code of 0 for each step that is expected, and else its id plus 1.
func (c *template) codePath(codes []int64, path []uint16) {
	steps, last := c.steps, c.last
	for i, id := range path[:len(codes)] {
		codes[i] = 0
		if id != steps[last].next {
			codes[i] = int64(id) + 1
		}
		last = advance(steps, last, id)
	}
	c.last = last
}

func (c *template) distribute(fillings, items []Value, path []uint16) {
	steps, cursors := c.steps, c.cursors
	for i, id := range path[:len(items)] {
		cursor := &cursors[steps[id].hole]
		fillings[*cursor] = items[i]
		*cursor++
	}
}

// writeNewSteps writes each step's literal, and then 0 for a new hole, or else the hole plus 1.
func (c *template) writeNewSteps(w *Writer) {
	fresh := c.steps[c.written.steps:]
	if !w.Flag(&c.hasNew, len(fresh) > 0) {
		return
	}
	w.Count(len(fresh))
	for _, s := range fresh {
		w.Text.Buf = append(append(w.Text.Buf, w.Bytes(s.literal)...), 0)
		if int(s.hole) == c.written.holes {
			w.Count(0)
			c.written.holes++
		} else {
			w.Count(int(s.hole) + 1)
		}
	}
	c.written.steps = len(c.steps)
}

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
	for chunk := range slices.Chunk(path, entropy.MaxList) {
		c.path.Read(&r.Reader.Reader, codes[:len(chunk)])
		if !c.followCodes(chunk, codes) {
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
