package coding

import "bytes"

// jsonSyntax makes a hole of each value that follows a key, unless that value holds
// objects. It keeps no state, so it finds its way in a document that is cut, invalid,
// or escaped for COPY or CSV.
type jsonSyntax struct{}

// jsonLead is what may come before a document: CSV's quote, or the version of binary jsonb.
const jsonLead = "\"\x01"

func looksJSON(v []byte) bool {
	v = bytes.TrimLeft(v[:min(len(v), 128)], jsonLead+"[ ")
	return len(v) > 0 && v[0] == '{' && bytes.Contains(v, []byte(`":`))
}

// shareKeys is false for documents that are maps with ever new keys, which would only
// use up the steps. It goes by the first key.
func shareKeys(s *sample) bool {
	return len(s.values) < trustedSample || s.shared >= len(`{"a`)*len(s.values)
}

func (jsonSyntax) literal(p []byte) int {
	for at := 0; ; {
		colon := at + indexEither(p[at:], ':', ':')
		if colon == len(p) {
			return len(p)
		}
		followsKey := colon > at && p[colon-1] == '"'
		at = colon + 1
		if !followsKey {
			continue
		}
		if at < len(p) && p[at] == ' ' {
			at++
		}
		if !startsObject(p[at:]) {
			return at
		}
	}
}

func startsObject(p []byte) bool {
	return len(p) < 2 || p[0] == '{' || p[0] == '[' && p[1] == '{'
}

func (jsonSyntax) hole(p []byte) int {
	switch {
	case startsObject(p):
		return 0
	case p[0] == '"':
		return stringSize(p)
	case p[0] == '[':
		return arraySize(p)
	}
	// A number that reaches the end has been cut, and would mislead its column.
	if size := indexEither(p, ',', '}'); size < len(p) {
		return size
	}
	return 0
}

// stringSize finds the first quote that a comma or a brace follows.
func stringSize(p []byte) int {
	for at := 1; ; {
		at += indexEither(p[at:], '"', '"') + 1
		if at >= len(p) {
			return len(p)
		}
		if p[at] == ',' || p[at] == '}' {
			return at
		}
	}
}

func arraySize(p []byte) int {
	depth := 0
	for at := 0; at < len(p); {
		if p[at] == '[' {
			depth++
		} else {
			depth--
		}
		at++
		if depth == 0 {
			return at
		}
		at += indexEither(p[at:], '[', ']')
	}
	return len(p)
}

func (jsonSyntax) isWhole(literal []byte, first, last bool) bool {
	if first && !looksJSON(literal) {
		return false
	}
	end := bytes.TrimSuffix(literal, []byte(`"`))
	return !last || bytes.HasSuffix(end, []byte("}")) || bytes.HasSuffix(end, []byte("]"))
}

// patternSyntax makes a hole of each group of digits.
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
	const enoughValues, mostGroups = 6, 12
	if len(s.values) < enoughValues {
		return false
	}
	var room [len(s.room)]uint64
	patterns, digits := room[:0], 0
next:
	for _, v := range s.values {
		var pattern uint64
		groups := 0
		for i, b := range v {
			if isDigit(b) {
				digits++
				if i > 0 && isDigit(v[i-1]) {
					continue
				}
				b = '0'
				groups++
			}
			pattern = (pattern + uint64(b)) * 0x100000001b3
			if groups > mostGroups || i > maxLiteral {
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
