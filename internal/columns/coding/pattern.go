package coding

// patternSyntax makes a hole of each run of digits.
type patternSyntax struct{}

func (patternSyntax) literal(p []byte) int {
	n := 0
	for n < len(p) && !isDigit(p[n]) {
		n++
	}
	return n
}

func (patternSyntax) hole(p []byte) int { return countDigits(p[:min(len(p), maxDigits)]) }

func (patternSyntax) isWhole([]byte, bool, bool) bool { return true }

// sharePattern reports whether the values differ mostly in their digits, and
// have enough of those to be worth cutting out.
func sharePattern(s *sample) bool {
	const enoughValues, mostRuns = 6, 12
	if len(s.values) < enoughValues {
		return false
	}
	var room [len(s.room)]uint64
	patterns, digits := room[:0], 0
next:
	for _, v := range s.values {
		var pattern uint64
		runs := 0
		for i, b := range v {
			if isDigit(b) {
				digits++
				if i > 0 && isDigit(v[i-1]) {
					continue
				}
				b = '0'
				runs++
			}
			pattern = (pattern + uint64(b)) * 0x100000001b3
			if runs > mostRuns || i > maxLiteral {
				return false
			}
		}
		for _, other := range patterns {
			if other == pattern {
				continue next
			}
		}
		patterns = append(patterns, pattern)
		if 4*len(patterns) > len(s.values)+2 {
			return false
		}
	}
	return digits >= 2*len(s.values)
}
