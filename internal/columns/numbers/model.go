package numbers

import "github.com/pgpress/pgpress/internal/columns/entropy"

// A model says how a column's numbers are predicted. It stays in force until the
// writer announces another.
type model struct {
	source *source
	// Residuals are written less the base, and divided by the factor if it is above 1.
	base, factor int64
	rule         rule
	// byID says that ids are predicted, and not the numbers that they stand for.
	byID bool
	// fromNewest counts ids back from the newest entry.
	fromNewest bool
}

// ruleBits is the size of a rule on the wire.
const ruleBits = 3

// A track is what Sequence and IDs have in common.
type track struct {
	model     model
	predictor predictor
	list      entropy.List
	own       *source
	changes   entropy.Flag
	started   bool
	schedule  schedule
}

// writeStart makes the track a source, if that is wanted and there is room.
func (t *track) writeStart(w *Writer, wanted bool) {
	t.started = true
	wanted = wanted && w.hasRoomForSource()
	w.Bool(wanted)
	if wanted {
		t.own = w.addSource()
	}
}

func (t *track) readStart(r *Reader) {
	t.started = true
	if !r.Bool() {
		return
	}
	if !r.hasRoomForSource() {
		r.Fail("more than %d columns are sources", len(r.sources))
		return
	}
	t.own = r.addSource()
}

// writeModel says whether the model changes, and puts it in force.
func (t *track) writeModel(w *Writer, m model) {
	if w.Flag(&t.changes, m != t.model) {
		w.Bits(uint64(m.rule), ruleBits)
		if m.rule.needsSource() {
			w.Count(len(w.sources) - 1 - m.source.id)
		}
		w.Bool(m.byID)
		if m.byID {
			w.Bool(m.fromNewest)
		} else {
			w.Int(m.base - t.origin(m.rule))
			w.Int(m.factor)
		}
		t.adopt(&w.History, m)
		t.list.Forget()
	}
	t.prepare(&w.History)
}

func (t *track) readModel(r *Reader) {
	if r.Flag(&t.changes) {
		m := t.readChange(r)
		if r.Err() != nil {
			return
		}
		t.adopt(&r.History, m)
	}
	t.prepare(&r.History)
}

func (t *track) readChange(r *Reader) model {
	m := model{rule: rule(r.Bits(ruleBits))}
	if m.rule >= ruleCount {
		r.Fail("there is no rule %d", m.rule)
	}
	if m.rule.needsSource() {
		back := r.Count("the distance to a source", len(r.sources)-1)
		if r.Err() != nil {
			return m
		}
		m.source = r.sources[len(r.sources)-1-back]
	}
	m.byID = r.Bool()
	if m.byID {
		m.fromNewest = r.Bool()
	} else {
		m.base = r.Int() + t.origin(m.rule)
		m.factor = r.Int()
	}
	switch {
	case m.source != nil && m.source == t.own:
		r.Fail("a column is its own source")
	case m.byID && m.rule > keyed:
		r.Fail("rule %d is not for ids", m.rule)
	case m.factor < 0:
		r.Fail("a factor is negative")
	}
	return m
}

// origin returns what a base is written as the distance from.
func (t *track) origin(r rule) int64 {
	if r == absolute {
		return t.predictor.last
	}
	return 0
}

func (t *track) adopt(h *History, m model) {
	p := &t.predictor
	if m.rule.needsMemory() && !m.guessesLike(t.model) {
		if p.memory.bank == nil {
			p.memory.bank = h.banks.next()
		}
		p.memory = p.memory.bank.newMemory()
	}
	p.rule = m.rule
	p.lastSource = absent
	t.model = m
}

func (m model) guessesLike(other model) bool {
	return m.rule == other.rule && m.source == other.source && m.byID == other.byID
}

func (t *track) prepare(h *History) {
	if t.model.source != nil {
		t.predictor.cells = t.model.source.current(h)
	}
}
