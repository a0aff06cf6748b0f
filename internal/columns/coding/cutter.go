package coding

import (
	"bytes"
	"slices"

	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// A syntax tells literals from holes. Any answer is exact; a good one is small.
type syntax interface {
	// literal returns the size of the literal at the start of p. That is len(p) if
	// no hole follows.
	literal(p []byte) int
	// hole returns the size of the hole at the start of p, or 0 if none is there.
	hole(p []byte) int
	// isWhole reports whether a literal looks complete, given whether it is the
	// first and the last of its value. One that a cut has damaged gets no step.
	isWhole(literal []byte, first, last bool) bool
}

// A cutter finds the path through a template for each value, and adds the steps
// that it lacks.
//
// One literal may have many steps, so that each of its places in a value has a
// column of its own. The cutter takes the first that the value has not yet used.
type cutter struct {
	syntax syntax
	index  numbers.Index
	firsts []uint16 // for each literal in the index, its first step
	notes  []note   // for each step
	latest uint16   // the latest step with a literal
	visit  uint32   // counts the values that have ended

	values, surveyDue int // for shortcuts
}

// A note is what the cutter knows of a step.
type note struct {
	twin    uint16 // the next step with the same literal, or 0
	next    uint16 // the step to try first after this one
	last    uint16 // for a shortcut, the last step that it spans
	visited uint32 // the visit that last used it
}

// standsFor returns the step whose note serves for the step that has this note.
func (n note) standsFor(id uint16) uint16 {
	if n.last != anyStep {
		return n.last
	}
	return id
}

const (
	maxTwins   = 64
	maxLiteral = 512
)

// cut appends the value's path to the Writer's parts.
func (c *cutter) cut(w *Writer, t *template, v Value) {
	if c.notes == nil {
		c.notes = make([]note, len(t.steps))
		c.latest = endStep
		c.visit = 1
	}
	for start := v.Start(); ; {
		id, literal, hole := c.expected(w.Buf[:v.end()], start, t)
		if id == anyStep {
			id, literal, hole = c.search(w, t, v, start-v.Start())
		}
		start += literal + hole
		w.parts.steps = append(w.parts.steps, id)
		w.parts.items = append(w.parts.items, NewValue(start-hole, start, v.row()))
		if id > endStep {
			c.notes[c.latest].next = id
			c.latest = c.notes[id].standsFor(id)
			c.notes[c.latest].visited = c.visit
		}
		if t.steps[id].hole != noHole {
			continue
		}
		if id > endStep {
			c.latest = endStep
			c.visit++
		}
		return
	}
}

// expected returns the step that came next the last time, with the sizes of its
// literal and its hole, or anyStep if buf[start:] does not begin with it.
func (c *cutter) expected(buf []byte, start int, t *template) (id uint16, literal, hole int) {
	id = c.notes[c.latest].next
	s := t.steps[id]
	literal = s.literal.Size()
	end := start + literal
	if id == anyStep || end > len(buf) || !sameBytes(buf, start, s.literal) {
		return anyStep, 0, 0
	}
	if s.hole == noHole && end == len(buf) {
		return id, literal, 0
	}
	if s.hole != noHole {
		if hole = c.syntax.hole(buf[end:]); hole > 0 {
			return id, literal, hole
		}
	}
	return anyStep, 0, 0
}

// search is like expected, for the bytes of v from an offset, and never fails.
func (c *cutter) search(w *Writer, t *template, v Value, at int) (id uint16, literal, hole int) {
	p := w.Bytes(v)[at:]
	literal = c.syntax.literal(p)
	hole = c.syntax.hole(p[literal:])
	if hole == 0 {
		literal = len(p)
	}
	if c.syntax.isWhole(p[:literal], at == 0, hole == 0) {
		if id = c.stepFor(w, t, v.slice(at, at+literal), p[literal:literal+hole]); id != anyStep {
			return id, literal, hole
		}
	}
	if len(p) == 0 {
		return endStep, 0, 0
	}
	return anyStep, 0, literal + hole
}

// stepFor finds or adds the step for a literal before a hole, which is empty at the
// end of a value. It returns anyStep if there is no room.
func (c *cutter) stepFor(w *Writer, t *template, literal Value, hole []byte) uint16 {
	hash := hashBytes(w.Bytes(literal))
	known := c.index.Find(hash, func(i int) bool {
		s := t.steps[c.firsts[i]]
		return (s.hole == noHole) == (len(hole) == 0) && w.equal(s.literal, literal)
	})
	if known < 0 {
		if !c.hasRoom(w, literal) {
			return anyStep
		}
		c.index.Add(hash)
		c.firsts = append(c.firsts, uint16(len(t.steps)))
		if len(hole) == 0 {
			return c.addStep(w, t, literal, noHole)
		}
		return c.addStep(w, t, literal, t.addHole())
	}
	unused, last, twins := c.unusedTwin(c.firsts[known])
	if unused != anyStep {
		return unused
	}
	if !c.hasRoom(w, literal) || twins == maxTwins || len(hole) == 0 {
		return last
	}
	c.notes[last].twin = uint16(len(t.steps))
	if looksDecimal(hole) {
		return c.addStep(w, t, literal, t.addHole())
	}
	// Words gain more from one dictionary than from a column for each place.
	return c.addStep(w, t, literal, t.steps[last].hole)
}

// unusedTwin returns a step with the same literal that this value has not used, if
// possible one after the latest. It also returns the last of them, and their count.
func (c *cutter) unusedTwin(first uint16) (unused, last uint16, count int) {
	for id := first; id != anyStep; id = c.notes[id].twin {
		if c.notes[id].visited != c.visit && (unused == anyStep || unused < c.latest && id > c.latest) {
			unused = id
		}
		last = id
		count++
	}
	return unused, last, count
}

// hasRoom reports whether a step may be added for a literal, which is written with a
// zero byte after it.
func (c *cutter) hasRoom(w *Writer, literal Value) bool {
	return w.steps < maxSteps && literal.Size() <= min(maxLiteral, w.heapRoom()) && bytes.IndexByte(w.Bytes(literal), 0) < 0
}

func (c *cutter) addStep(w *Writer, t *template, literal Value, hole uint16) uint16 {
	t.addStep(w.keep(literal), hole)
	c.notes = append(c.notes, note{})
	w.steps++
	return uint16(len(t.steps) - 1)
}

// Many holes in JSON always have the same filling, and cost time though hardly any
// bits. A shortcut is a step whose literal spans a chain of such steps, with their
// fillings. The cutter tries it first, and goes back to the single steps for good
// once it fails. To the reader it is a step like any other.

const (
	// minForShortcuts is how many values of one chunk must agree.
	minForShortcuts = 10
	// A shortcut must save at least this many steps.
	minSkipped = 2
)

// A survey is what one chunk has shown of a step.
type survey struct {
	filling Value
	uses    int32
	next    uint16
	varies  bool // in its filling or its successor
}

// addShortcuts looks for steady steps on the paths of the n values that were just cut,
// whenever the count of values has grown eightfold.
func (c *cutter) addShortcuts(w *Writer, t *template, n int) {
	c.values += n
	if n < minForShortcuts || c.values < c.surveyDue || len(w.parts.steps) < 8*n {
		return
	}
	c.surveyDue = 8 * c.values
	surveys := surveySteps(w, len(t.steps))
	isSteady := func(id uint16) bool {
		s := surveys[id]
		return id > endStep && t.steps[id].hole != noHole && !s.varies && int(s.uses) >= n && s.next > endStep
	}
	// The last value's path stands for all.
	path := w.parts.steps[:len(w.parts.steps)-1]
	start := len(path)
	for start > 0 && t.steps[path[start-1]].hole != noHole {
		start--
	}
	before := uint16(endStep)
	for path = w.parts.steps[start:]; len(path) > 0; {
		skipped := slices.IndexFunc(path, func(id uint16) bool { return !isSteady(id) })
		if skipped >= minSkipped && before != anyStep {
			c.addShortcut(w, t, before, path[:skipped+1], surveys)
		}
		before = c.notes[path[skipped]].standsFor(path[skipped])
		path = path[skipped+1:]
	}
}

func surveySteps(w *Writer, steps int) []survey {
	surveys := make([]survey, steps)
	path := w.parts.steps
	for i, id := range path[:len(path)-1] {
		s := &surveys[id]
		if s.uses == 0 {
			*s = survey{filling: w.parts.items[i], next: path[i+1]}
		}
		s.uses++
		s.varies = s.varies || s.next != path[i+1] || !w.equal(s.filling, w.parts.items[i])
	}
	return surveys
}

// addShortcut adds a step for a chain, which has the hole of the chain's last step.
func (c *cutter) addShortcut(w *Writer, t *template, before uint16, chain []uint16, surveys []survey) {
	last := chain[len(chain)-1]
	start := len(w.Buf)
	for _, id := range chain[:len(chain)-1] {
		w.Buf = append(w.Buf, w.Bytes(t.steps[id].literal)...)
		w.Buf = append(w.Buf, w.Bytes(surveys[id].filling)...)
	}
	w.Buf = append(w.Buf, w.Bytes(t.steps[last].literal)...)
	w.Grow(0)
	literal := NewValue(start, len(w.Buf), 0)
	if !c.hasRoom(w, literal) {
		return
	}
	id := c.addStep(w, t, literal, t.steps[last].hole)
	c.notes[id].last = c.notes[last].standsFor(last)
	c.notes[before].next = id
}
