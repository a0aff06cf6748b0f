package numbers

import "github.com/pgpress/pgpress/internal/columns/entropy"

// A Sequence is a column of numbers, written in lists of 1 to entropy.MaxList.
// The zero Sequence is ready.
type Sequence struct {
	// Shared offers the numbers to later columns as a source. Only the writer sets it.
	Shared bool

	track
	remainders *entropy.List
	dictionary *dictionary
	// inDictionary marks the Sequence of a dictionary's entries, which may not have its own.
	inDictionary bool
}

// Write writes numbers that belong to the given rows.
func (s *Sequence) Write(w *Writer, numbers []int64, rows []Row) {
	isFirst := !s.started
	if isFirst {
		s.writeStart(w, s.Shared)
	}
	s.own.publish(&w.History, numbers, rows)
	all, allRows := numbers, rows
	if isFirst {
		w.Int(numbers[0])
		s.predictor.last = numbers[0]
		numbers, rows = numbers[1:], rows[1:]
	}
	if len(numbers) == 0 {
		return
	}
	m := s.model
	if s.schedule.isDue(len(numbers)) {
		m = w.planner.planSequence(w, s, all, allRows)
	}
	s.writeModel(w, m)
	before := w.Written()
	if m.byID {
		s.ensureDictionary(&w.History).write(w, &s.track, numbers, rows)
	} else {
		s.writeResiduals(w, numbers, rows)
	}
	s.schedule.record(len(numbers), w.Written()-before)
}

// Read fills in the numbers of the given rows.
func (s *Sequence) Read(r *Reader, numbers []int64, rows []Row) {
	known := 0
	if !s.started {
		s.readStart(r)
		numbers[0] = r.Int()
		s.predictor.last = numbers[0]
		known = 1
	}
	if len(numbers) > known {
		s.readPredicted(r, numbers[known:], rows[known:])
	}
	if r.Err() != nil {
		clear(numbers)
	}
	s.own.publish(&r.History, numbers, rows)
}

func (s *Sequence) readPredicted(r *Reader, numbers []int64, rows []Row) {
	s.readModel(r)
	switch {
	case r.Err() != nil:
	case !s.model.byID:
		s.readResiduals(r, numbers, rows)
	case s.canHaveDictionary(&r.History):
		s.ensureDictionary(&r.History).read(r, &s.track, numbers, rows)
	default:
		r.Fail("a dictionary is inside another, or beyond the limit of %d", maxDictionaries)
	}
}

func (s *Sequence) canHaveDictionary(h *History) bool {
	return s.dictionary != nil || !s.inDictionary && h.dictionaries < maxDictionaries
}

func (s *Sequence) ensureDictionary(h *History) *dictionary {
	if s.dictionary == nil {
		s.dictionary = &dictionary{additions: Sequence{inDictionary: true}}
		h.dictionaries++
	}
	return s.dictionary
}

func (s *Sequence) remainderList() *entropy.List {
	if s.remainders == nil {
		s.remainders = new(entropy.List)
	}
	return s.remainders
}

func (s *Sequence) writeResiduals(w *Writer, numbers []int64, rows []Row) {
	mark := w.Scratch.Mark()
	residuals := w.Scratch.Take(len(numbers))
	s.predictor.subtract(residuals, numbers, rows)
	addToAll(residuals, -s.model.base)
	if s.model.factor > 1 {
		remainders := w.Scratch.Take(len(numbers))
		divide(residuals, remainders, s.model.factor)
		s.remainderList().Write(&w.Writer, remainders)
	}
	s.list.Write(&w.Writer, residuals)
	w.Scratch.Release(mark)
}

func (s *Sequence) readResiduals(r *Reader, numbers []int64, rows []Row) {
	if factor := s.model.factor; factor > 1 {
		mark := r.Scratch.Mark()
		remainders := r.Scratch.Take(len(numbers))
		s.remainderList().Read(&r.Reader, remainders)
		s.list.Read(&r.Reader, numbers)
		for i, remainder := range remainders {
			numbers[i] = numbers[i]*factor + remainder
		}
		r.Scratch.Release(mark)
	} else {
		s.list.Read(&r.Reader, numbers)
	}
	addToAll(numbers, s.model.base)
	s.predictor.add(numbers, rows)
}

func addToAll(numbers []int64, amount int64) {
	if amount == 0 {
		return
	}
	for i := range numbers {
		numbers[i] += amount
	}
}

// divide replaces each number by its nearest quotient. The remainder makes up for
// any rounding, so a quick multiplication will do for the division.
func divide(numbers, remainders []int64, factor int64) {
	remainders = remainders[:len(numbers)]
	inverse := 1 / float64(factor)
	for i, n := range numbers {
		half := float64(n>>63) + 0.5
		quotient := int64(float64(n)*inverse + half)
		numbers[i] = quotient
		remainders[i] = n - quotient*factor
	}
}
