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
	steps   []step
	holes   []*holeColumn
	last    uint16 // the latest step
	path    entropy.List
	hasNew  entropy.Flag
	written int // steps that the reader knows
	cutter  *cutter
}

type step struct {
	literal Value
	hole    int16  // the index of its column, or noHole
	next    uint16 // the step that followed it the last time
}

const noHole = -1

// A holeColumn is a column, and where its values lie among those of a run.
type holeColumn struct {
	column     column
	count, end int32
}

// Every template begins with two steps without a literal, which can make any value.
const (
	anyStep = iota // its hole is column 0
	endStep
)

// maxSteps bounds all templates together.
const maxSteps = 3072

func fitTemplate(s *sample) coding {
	switch {
	case s.most(looksJSON):
		return &template{cutter: &cutter{syntax: jsonSyntax{}}}
	case sharePattern(s):
		return &template{cutter: &cutter{syntax: patternSyntax{}}}
	}
	return nil
}

func (c *template) parameters(header) {}

func (c *template) start() {
	if c.steps == nil {
		c.steps = []step{anyStep: {hole: 0, next: endStep}, endStep: {hole: noHole, next: endStep + 1}}
		c.holes = []*holeColumn{{}}
		c.last = endStep
		c.written = len(c.steps)
	}
}

// advance moves on to a step. All values start from endStep, and no step learns to
// expect anyStep.
func (c *template) advance(id uint16) {
	if id != anyStep {
		c.steps[c.last].next = id
	}
	c.last = id
	if c.steps[id].hole == noHole {
		c.last = endStep
	}
}

// addStep adds a step, which expects the one that will be added after it.
func (c *template) addStep(literal Value, hole int) {
	c.steps = append(c.steps, step{literal: literal, hole: int16(hole), next: uint16(len(c.steps) + 1)})
	if hole == len(c.holes) {
		c.holes = append(c.holes, new(holeColumn))
	}
}

func (c *template) sift(w *Writer, values []Value, misfits []int64) []int64 {
	c.start()
	w.parts.items = w.parts.items[:0]
	w.parts.steps = w.parts.steps[:0]
	for i, v := range values {
		before := len(w.parts.steps)
		c.cutter.cut(w, c, v)
		if v.Size() == 0 || !w.admit(len(w.parts.steps)-before) {
			w.parts.items = w.parts.items[:before]
			w.parts.steps = w.parts.steps[:before]
			misfits = append(misfits, int64(i))
		}
	}
	return misfits
}

func (c *template) encode(w *Writer, values []Value, at place) {
	c.writeNewSteps(w)
	path := w.parts.steps
	w.Count(len(path) - len(values))
	room := w.Scratch.Take(min(len(path), entropy.MaxList))
	for run := range slices.Chunk(path, entropy.MaxList) {
		codes := room[:len(run)]
		for i, id := range run {
			codes[i] = int64(id) + 1
			if id == c.steps[c.last].next {
				codes[i] = 0
			}
			c.advance(id)
		}
		c.path.Write(&w.Writer.Writer, codes)
	}
	order := c.arrange(path, w.Rows.Take(min(len(path), len(c.holes))))
	fillings := w.Values.Take(len(path))
	for i, id := range path {
		if h := c.holeOf(id); h != nil {
			fillings[h.end] = w.parts.items[i]
			h.end++
		}
	}
	for _, index := range order {
		h := c.holes[index]
		h.column.encode(w, fillings[h.end-h.count:h.end], at.part())
		h.count = 0
	}
}

func (c *template) holeOf(id uint16) *holeColumn {
	if hole := c.steps[id].hole; hole != noHole {
		return c.holes[hole]
	}
	return nil
}

// arrange gives each column on a path a stretch of one list, and sets its end to
// the start of that. It returns the columns in the order in which they first come.
func (c *template) arrange(path, room []uint16) []uint16 {
	order := room[:0]
	for _, id := range path {
		if h := c.holeOf(id); h != nil {
			if h.count == 0 {
				order = append(order, uint16(c.steps[id].hole))
			}
			h.count++
		}
	}
	start := int32(0)
	for _, index := range order {
		h := c.holes[index]
		h.end = start
		start += h.count
	}
	return order
}

// writeNewSteps writes each step's literal, and its hole: 0 for a new column, 1 for
// none, or 2 more than the index of an old one.
func (c *template) writeNewSteps(w *Writer) {
	fresh := c.steps[c.written:]
	if !w.Flag(&c.hasNew, len(fresh) > 0) {
		return
	}
	w.Count(len(fresh))
	known := int16(1)
	for _, s := range c.steps[:c.written] {
		known = max(known, s.hole+1)
	}
	for _, s := range fresh {
		w.Text = append(append(w.Text, w.Bytes(s.literal)...), 0)
		if s.hole == known {
			w.Count(0)
			known++
		} else {
			w.Count(int(s.hole) + 2)
		}
	}
	c.written = len(c.steps)
}

func (c *template) readNewSteps(r *Reader) {
	if !r.Flag(&c.hasNew) {
		return
	}
	count := r.Count("the count of new steps", maxSteps-r.steps)
	r.steps += count
	for range count {
		literal := r.takeTerminated()
		hole := r.Count("the column of a hole", len(c.holes)+1) - 2
		if hole < noHole {
			hole = len(c.holes)
		}
		if literal.Size() > r.heapRoom() {
			r.Fail("the dictionaries and templates hold more than %d bytes", heapSize)
		}
		if r.Err() != nil {
			return
		}
		c.addStep(r.keep(literal), hole)
	}
}

// readPath returns the steps that make n values, or nil after an error.
func (c *template) readPath(r *Reader, n int) []uint16 {
	length := n + r.Count("the count of holes", maxItems)
	if !r.admit(length) {
		return nil
	}
	path := r.Rows.Take(length)
	room := r.Scratch.Take(min(length, entropy.MaxList))
	ends := 0
	for run := range slices.Chunk(path, entropy.MaxList) {
		codes := room[:len(run)]
		c.path.Read(&r.Reader.Reader, codes)
		for i, code := range codes {
			id := uint64(code - 1)
			if code == 0 {
				id = uint64(c.steps[c.last].next)
			}
			if id >= uint64(len(c.steps)) {
				r.Fail("a template of %d steps has no step %d", len(c.steps), id)
				return nil
			}
			run[i] = uint16(id)
			c.advance(uint16(id))
			if c.last == endStep {
				ends++
			}
		}
	}
	if ends != n || c.last != endStep {
		r.Fail("a template's path does not make %d values", n)
		return nil
	}
	return path
}

func (c *template) decode(r *Reader, values []Value, depth int) {
	c.start()
	c.readNewSteps(r)
	path := c.readPath(r, len(values))
	if path == nil {
		return
	}
	order := c.arrange(path, r.Rows.Take(min(len(path), len(c.holes))))
	fillings := r.Values.Take(len(path) - len(values))
	size, value := 0, 0
	for _, id := range path {
		size += c.steps[id].literal.Size()
		if h := c.holeOf(id); h != nil {
			fillings[h.end] = Null(values[value].row())
			h.end++
		} else {
			value++
		}
	}
	for _, index := range order {
		h := c.holes[index]
		h.column.decode(r, fillings[h.end-h.count:h.end], depth+1)
		h.end -= h.count
		h.count = 0
	}
	buf, at, ok := r.makeRoom(size + totalSize(fillings))
	if !ok {
		return
	}
	start := at
	for _, id := range path {
		at = r.Copy(buf, at, c.steps[id].literal)
		if h := c.holeOf(id); h != nil {
			at = r.Copy(buf, at, fillings[h.end])
			h.end++
			continue
		}
		values[0] = NewValue(start, at, values[0].row())
		values = values[1:]
		start = at
	}
}
