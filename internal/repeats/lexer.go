package repeats

import "bytes"

const spaces = " \t\r\n"

type byteSet [256]bool

var (
	beforeValue  = &byteSet{' ': true, '\t': true, '\r': true, '\n': true, '+': true, '-': true}
	betweenItems = &byteSet{' ': true, '\t': true, '\r': true, '\n': true, '+': true, '-': true, ',': true, '(': true, ')': true}
)

// A lexer finds the literals and comments in SQL, by PostgreSQL's lexical rules.
// Its aim is that a statement has one template whatever its literals are, so a
// value includes all that drivers vary with it: the space and sign before it,
// its quotes, a cast after it, and the other items of its list.
type lexer struct {
	message          *cutMessage
	text             []byte // the body, up to the end of the SQL
	start            int    // of the SQL
	backslashEscapes bool   // in plain strings

	valueEnd   int // of the latest value; zero before the first
	listStart  int // of the latest value that is known to follow IN
	arrayDepth int // brackets that are open within ARRAY[...]
}

// run reads on from the start of a token. It reports false if the text cannot
// be SQL, and may then have added holes.
func (l *lexer) run(from int) bool {
	text := l.text
	for at := from; at < len(text); {
		if classes[text[at]] == other {
			at++
			continue
		}
		end, isValue := l.token(at)
		if end == unclosed {
			return false
		}
		if isValue {
			end = l.castEnd(end)
			l.addValue(at, end)
		}
		at = end
	}
	return true
}

// token finds the end of the token that begins at an offset. It adds the ends
// of an array itself, and leaves other values to its caller.
func (l *lexer) token(at int) (end int, isValue bool) {
	switch classes[l.text[at]] {
	case letter:
		return l.word(at)
	case doubleQuote:
		return l.quotedNameEnd(at), false
	case singleQuote:
		return l.stringEnd(at, l.backslashEscapes), true
	case digit:
		return l.numberEnd(at), true
	case dollar:
		return l.dollar(at)
	case backslash:
		return unclosed, false
	case dot:
		if isDigit(l.peek(at + 1)) {
			return l.numberEnd(at), true
		}
	case minus:
		if l.peek(at+1) == '-' {
			return l.lineEnd(at), true
		}
	case slash:
		if l.peek(at+1) == '*' {
			return l.commentEnd(at), true
		}
	case openBracket:
		if l.arrayDepth > 0 {
			l.arrayDepth++
		}
	case closeBracket:
		if l.arrayDepth > 0 {
			end = l.castEnd(at + 1)
			l.addValue(at, end)
			l.arrayDepth--
			return end, false
		}
	}
	return at + 1, false
}

// word reads a name or keyword, or a literal that begins with letters.
func (l *lexer) word(at int) (end int, isValue bool) {
	end = l.skip(at, dollar)
	word := l.text[at:end]
	switch l.peek(end) {
	case '\'':
		if isKeyword(word, "e") {
			return l.stringEnd(end, true), true
		}
		if isKeyword(word, "b") || isKeyword(word, "x") || isKeyword(word, "n") {
			return l.stringEnd(end, l.backslashEscapes), true
		}
	case '&':
		if isKeyword(word, "u") && l.peek(end+1) == '\'' {
			return l.stringEnd(end+1, false), true
		}
	case '[':
		if isKeyword(word, "array") {
			l.addValue(at, end+1)
			l.arrayDepth++
			return end + 1, false
		}
	}
	return end, isKeyword(word, "null") || isKeyword(word, "true") || isKeyword(word, "false") || isKeyword(word, "default")
}

// isKeyword compares a word, in any case, with a keyword in lower case.
func isKeyword(word []byte, keyword string) bool {
	if len(word) != len(keyword) {
		return false
	}
	for i, b := range word {
		if b|0x20 != keyword[i] {
			return false
		}
	}
	return true
}

// dollar reads a placeholder or a dollar-quoted string.
func (l *lexer) dollar(at int) (end int, isValue bool) {
	end = l.skip(at+1, digit)
	if isDigit(l.peek(at + 1)) {
		return end, l.inList(at)
	}
	if l.peek(end) != '$' {
		return end, false
	}
	tag := l.text[at : end+1]
	length := bytes.Index(l.text[end+1:], tag)
	if length < 0 {
		return unclosed, false
	}
	return end + 1 + length + len(tag), true
}

// inList reports whether a placeholder begins or continues the list of an IN.
// Those count as values, or each length of the list would have its own template.
func (l *lexer) inList(at int) bool {
	before := bytes.TrimRight(l.text[l.start:at], spaces)
	if bytes.HasSuffix(before, []byte(",")) {
		return l.start+len(before)-1 == l.valueEnd && l.valueEnd > 0 && l.lastValueFollowsIn()
	}
	return l.afterIn(at)
}

// lastValueFollowsIn looks back once for a whole list, since any amount of space may lie between.
func (l *lexer) lastValueFollowsIn() bool {
	start := int(l.message.holes[len(l.message.holes)-1].start)
	if start != l.listStart && l.afterIn(start) {
		l.listStart = start
	}
	return start == l.listStart && start > 0
}

// afterIn reports whether "IN (" comes before an offset, however it is spaced.
func (l *lexer) afterIn(at int) bool {
	before, opens := bytes.CutSuffix(bytes.TrimRight(l.text[l.start:at], spaces), []byte("("))
	before = bytes.TrimRight(before, spaces)
	word := len(before) - len("in")
	return opens && word > 0 && isKeyword(before[word:], "in") && classes[before[word-1]] != letter
}

// castEnd passes over casts such as ::date and ::int[], which drivers add to
// some values and not to others.
func (l *lexer) castEnd(at int) int {
	for l.peek(at) == ':' && l.peek(at+1) == ':' && classes[l.peek(at+2)] == letter {
		at = l.skip(at+2, dollar)
		for l.peek(at) == '[' && l.peek(at+1) == ']' {
			at += 2
		}
	}
	return at
}

// addValue makes a hole for a token, or widens the latest hole if both are in
// one list, one array or the rows of one VALUES.
func (l *lexer) addValue(start, end int) {
	if l.valueEnd > 0 && (l.arrayDepth > 0 || l.skipBack(start, betweenItems) <= l.valueEnd) {
		l.message.holes[len(l.message.holes)-1].end = uint16(end)
	} else {
		l.message.addHole(l.skipBack(start, beforeValue), end, valueHole)
	}
	l.valueEnd = end
}

// skipBack goes back over bytes of a set, at most to the latest value.
func (l *lexer) skipBack(at int, set *byteSet) int {
	for at > max(l.start, l.valueEnd) && set[l.text[at-1]] {
		at--
	}
	return at
}
