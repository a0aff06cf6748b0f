package numbers

// A Stack lends scratch slices, and takes them back in reverse order.
type Stack[T any] struct {
	buf []T
	top int
}

// Take lends n elements, which hold whatever their last user left in them.
func (s *Stack[T]) Take(n int) []T {
	start := s.top
	s.top += n
	if s.top > len(s.buf) {
		// Slices that are already lent keep the old array alive.
		s.buf = make([]T, s.top+s.top/4)
	}
	return s.buf[start:s.top:s.top]
}

// Mark returns the point to which Release goes back.
func (s *Stack[T]) Mark() int { return s.top }

// Release takes back everything that was lent since the mark.
func (s *Stack[T]) Release(mark int) { s.top = mark }
