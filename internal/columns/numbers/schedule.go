package numbers

const (
	// A model is reviewed whenever the count of numbers has grown eightfold, and
	// at least this often.
	longestInterval = 32 << 10
	// The cost of a model is watched over windows of this many numbers.
	window = 512
)

// A schedule tells the writer when to look for a better model.
type schedule struct {
	seen, due   int32 // numbers: up to longestInterval in all, and until the next review
	count, bits int32 // in this window
	usual       int32 // bits for a window since the last review, or 0 if unknown
}

// isDue reports whether the next list, of n numbers, calls for a review.
func (s *schedule) isDue(n int) bool {
	s.seen = min(s.seen+int32(n), longestInterval)
	s.due -= int32(n)
	if s.due > 0 {
		return false
	}
	*s = schedule{seen: s.seen, due: min(7*s.seen, longestInterval)}
	return true
}

// record notes what a list cost, and brings the review forward if that has changed much.
func (s *schedule) record(n, bits int) {
	s.count += int32(n)
	s.bits += int32(bits)
	if s.count < window {
		return
	}
	cost := 1 + int32(int64(s.bits)*window/int64(s.count))
	s.count = 0
	s.bits = 0
	switch {
	case s.usual == 0:
		s.usual = cost
	case max(cost, s.usual) > min(cost, s.usual)*5/4+window:
		// The next sample may straddle the change, so another review follows it soon.
		*s = schedule{}
	}
}
