package coding

import "slices"

// A sample is a few of a column's values, from which its coding is chosen.
type sample struct {
	values [][]byte
	// Several codings ask whether the values are floats with many digits.
	longFloats    floatSpelling
	hasLongFloats bool
	// shared is how many bytes they begin with like the values just before them.
	shared    int
	place     place
	longest   int // the size of the longest
	room      [64][]byte
	first     [][]byte // a few that lie side by side
	firstRoom [witnesses][]byte
}

// take spreads the sample over the values. It leaves out the first and the last of
// many, which may be a heading or cut short.
func (s *sample) take(w *Writer, values []Value, at place) {
	if len(values) >= 16 {
		values = values[1 : len(values)-1]
	}
	s.first = s.firstRoom[:min(len(values), len(s.firstRoom))]
	for i := range s.first {
		s.first[i] = w.Bytes(values[i])
	}
	s.place = at
	s.values = s.room[:min(len(values), max(8, len(values)/3), len(s.room))]
	s.shared, s.longest = 0, 0
	for i := range s.values {
		index := i * len(values) / len(s.values)
		s.values[i] = w.Bytes(values[index])
		s.longest = max(s.longest, len(s.values[i]))
		if index > 0 {
			s.shared += SharedPrefix(s.values[i], w.Bytes(values[index-1]))
		}
	}
	s.longFloats, s.hasLongFloats = s.findLongFloats()
}

// count returns how many of the values pass a test.
func (s *sample) count(test func([]byte) bool) int {
	n := 0
	for _, v := range s.values {
		if test(v) {
			n++
		}
	}
	return n
}

// most reports whether at least half of the values pass a test.
func (s *sample) most(test func([]byte) bool) bool {
	failures := 0
	for _, v := range s.values {
		if !test(v) {
			failures++
		}
		if 2*failures > len(s.values) {
			return false
		}
	}
	return true
}

// mostlyNumbers reports whether the values are numbers by a test, apart from a
// word or two such as "null". A column of codes, only some of which look like
// numbers, is better off with a dictionary first.
func (s *sample) mostlyNumbers(isNumber func([]byte) bool) bool {
	if s.place.distinct {
		return s.most(isNumber)
	}
	var room [2]string
	words, numbers := room[:0], 0
next:
	for _, v := range s.values {
		if isNumber(v) {
			numbers++
			continue
		}
		for _, word := range words {
			if word == string(v) {
				continue next
			}
		}
		if len(words) == len(room) || len(v) > 32 {
			return false
		}
		words = append(words, string(v))
	}
	return numbers > len(words) || len(words) == 0
}

// looksBinary reports whether a value begins with bytes that are rare in text.
func looksBinary(v []byte) bool {
	if len(v) > 8 {
		v = v[1:min(len(v), 32)] // binary jsonb is text after its version
	}
	return slices.ContainsFunc(v, func(b byte) bool { return b < '\t' || b > '\r' && b < ' ' || b >= 0xf8 })
}

// isBinary reports whether any value looks binary. Many short binary values do not.
func (s *sample) isBinary() bool { return slices.ContainsFunc(s.values, looksBinary) }

// choose gives the column the first coding that suits the values, and reports
// whether that is a change.
func (c *column) choose(w *Writer, values []Value, at place) bool {
	s := &w.sample
	s.take(w, values, at)
	id := 0
	if at.depth == maxDepth || w.codings == maxCodings || c.echo.isHeard() {
		id = verbatimID
	}
	if at.respelled && at.distinct {
		id = max(id, frontID) // Ranks can look like binary numbers.
	}
	var chosen coding
	for ; ; id++ {
		if w.disabled&(1<<id) == 0 {
			chosen = kinds[id].fit(s)
		}
		if chosen != nil {
			break
		}
	}
	clear(s.values)
	clear(s.first)
	c.review.restart(min(len(values), len(s.room)))
	if c.coding != nil && id == int(c.id) && w.haveSameParameters(chosen, c.coding) {
		return false
	}
	c.id = uint8(id)
	c.coding = chosen
	return true
}

// A review tells the writer when to choose a column's coding again.
type review struct {
	seen, exceptions int32 // since the last choice
	interval         int32 // values to see before the next
	sampled          int32 // the size of the largest sample so far
	isCostly         bool  // the last chunk took a bit or more for each value
}

const (
	// A choice from a sample this large is trusted until it has many exceptions.
	trustedSample = 16
	longestReview = 16 << 10
)

func (r *review) restart(sampled int) {
	*r = review{interval: min(2*r.interval+8, longestReview), sampled: max(r.sampled, int32(sampled)), isCostly: r.isCostly}
}

func (r *review) record(values, exceptions int) {
	r.seen += int32(values)
	r.exceptions += int32(exceptions)
}

// isDue reports whether to choose again from the next n values.
func (r *review) isDue(n int, id uint8) bool {
	if r.sampled < trustedSample && n >= 4*int(r.sampled) {
		return true
	}
	if r.seen < r.interval {
		return false
	}
	if 8*r.exceptions > r.seen || id == verbatimID && n >= int(r.sampled)/2 {
		return true
	}
	r.seen = 0
	r.exceptions = 0
	return false
}
