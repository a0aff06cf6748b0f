package coding

import "slices"

// Many holes in JSON always have the same filling, and cost time though hardly any
// bits. A shortcut is a step whose literal spans a chain of such steps, with their
// fillings. The cutter tries it first, and goes back to the single steps for good
// once it fails. To the reader it is a step like any other.

const (
	// minForShortcuts is how many values of one run must agree.
	minForShortcuts = 10
	// A shortcut must save at least this many steps.
	minSkipped = 2
)

// A survey is what one run has shown of a step.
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
