package entropy

// A Supply hands out large objects, and keeps them for use after a restart.
type Supply[T any] struct {
	all   []*T
	taken int
}

// Taken returns how many objects are in use.
func (s *Supply[T]) Taken() int { return s.taken }

// Take returns an object that still holds whatever its last user left in it.
func (s *Supply[T]) Take() *T {
	if s.taken == len(s.all) {
		s.all = append(s.all, new(T))
	}
	s.taken++
	return s.all[s.taken-1]
}

// Reclaim takes back all objects.
func (s *Supply[T]) Reclaim() { s.taken = 0 }
