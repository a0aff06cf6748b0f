package entropy

// MaxList is the most numbers that a List takes at once.
const MaxList = 2048

// A List is a place in the format where lists of like numbers are written, one
// after another. The reader knows their lengths. Zeros are the cheapest numbers.
// The zero List is ready.
type List struct {
	allZero, isSparse Flag
	dense             code
	sparse            *sparseCodes
}

// sparseCodes write a list of mostly zeros as its other numbers, and the count
// of zeros before each of them.
type sparseCodes struct{ gaps, others code }

type sparseScratch struct{ gaps, others [MaxList]int64 }

// gather finds the numbers that are not zero, of which there are so many.
func (s *sparseScratch) gather(numbers []int64, count int) {
	// Storing every index spares the loop a branch that cannot be predicted.
	indexes, found := s.gaps[:count+1], 0
	for i, n := range numbers {
		indexes[found] = int64(i)
		if n != 0 {
			found++
		}
	}
	next := int64(0)
	for i, index := range indexes[:count] {
		s.gaps[i] = index - next
		s.others[i] = numbers[index]
		next = index + 1
	}
}

func (l *List) sparseCodes() *sparseCodes {
	if l.sparse == nil {
		l.sparse = new(sparseCodes)
	}
	return l.sparse
}

// Write writes from 1 to MaxList numbers.
func (l *List) Write(w *Writer, numbers []int64) {
	others := 0
	for _, n := range numbers {
		if n != 0 {
			others++
		}
	}
	if w.Flag(&l.allZero, others == 0) {
		return
	}
	// A code spends at least a bit on each zero, which is too much above a half.
	if !w.Flag(&l.isSparse, 5*others < 2*len(numbers)) {
		l.dense.write(w, numbers)
		return
	}
	s := &w.sparse
	s.gather(numbers, others)
	w.Count(others - 1)
	codes := l.sparseCodes()
	codes.gaps.write(w, s.gaps[:others])
	codes.others.write(w, s.others[:others])
}

// Forget tells a List that is being written that its numbers are about to change
// in kind. The reader need not know.
func (l *List) Forget() {
	l.dense.forget()
	if l.sparse != nil {
		l.sparse.gaps.forget()
		l.sparse.others.forget()
	}
}

// Read fills in from 1 to MaxList numbers.
func (l *List) Read(r *Reader, numbers []int64) {
	if r.Flag(&l.allZero) {
		clear(numbers)
		return
	}
	if !r.Flag(&l.isSparse) {
		l.dense.read(r, numbers)
		return
	}
	count := 1 + r.Count("the count of a sparse list", len(numbers)-1)
	gaps, others := r.sparse.gaps[:count], r.sparse.others[:count]
	codes := l.sparseCodes()
	codes.gaps.read(r, gaps)
	codes.others.read(r, others)
	clear(numbers)
	for i, gap := range gaps {
		if uint64(gap) >= uint64(len(numbers)) {
			r.Fail("a sparse list runs past its end")
			return
		}
		numbers[gap] = others[i]
		numbers = numbers[gap+1:]
	}
}
