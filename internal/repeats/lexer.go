package repeats

import (
	"bytes"
	"strings"
)

// A class says what a byte of SQL may begin. The last three continue a word.
type class uint8

const (
	other class = iota
	singleQuote
	doubleQuote
	backslash
	minus
	slash
	dot
	openBracket
	closeBracket
	dollar
	digit
	letter
)

var classes = func() (table [256]class) {
	for b := range table {
		switch {
		case b >= 0x80, b == '_', 'a' <= b|0x20 && b|0x20 <= 'z':
			table[b] = letter
		case '0' <= b && b <= '9':
			table[b] = digit
		}
	}
	table['\''] = singleQuote
	table['"'] = doubleQuote
	table['\\'] = backslash
	table['-'] = minus
	table['/'] = slash
	table['.'] = dot
	table['['] = openBracket
	table[']'] = closeBracket
	table['$'] = dollar
	return table
}()

// unclosed is the end of a token that has none.
const unclosed = -1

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
	arrayDepth int // brackets that are open within ARRAY[...]
}

// run reports false if the text cannot be SQL, and may then have added holes.
func (l *lexer) run() bool {
	text := l.text
	for at := l.start; at < len(text); {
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

// token finds the end of the token that begins at an offset.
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
		if classes[l.peek(at+1)] == digit {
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
			l.addValue(at, at+1)
			l.arrayDepth--
			return at + 1, true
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
	if classes[l.peek(at+1)] == digit {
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
	before := bytes.TrimRight(l.text[l.start:at], " ")
	if bytes.HasSuffix(before, []byte(",")) {
		return l.start+len(before)-1 == l.valueEnd && l.valueEnd > 0 && l.afterIn(l.lastValueStart())
	}
	return l.afterIn(at)
}

func (l *lexer) lastValueStart() int { return int(l.message.holes[len(l.message.holes)-1].start) }

// afterIn reports whether "IN (" comes before an offset.
func (l *lexer) afterIn(at int) bool {
	before := l.text[max(l.start, at-len(" in (")):at]
	return bytes.EqualFold(before, []byte(" in ("))
}

// stringEnd reads a string from its opening quote.
func (l *lexer) stringEnd(quote int, backslashEscapes bool) int {
	for at := quote + 1; at < len(l.text); at++ {
		switch b := l.text[at]; {
		case b == '\\' && backslashEscapes, b == '\'' && l.peek(at+1) == '\'':
			at++
		case b == '\'':
			return at + 1
		}
	}
	return unclosed
}

// quotedNameEnd reads a name in double quotes. One that holds a doubled quote
// reads as two names, which comes to the same.
func (l *lexer) quotedNameEnd(quote int) int {
	length := bytes.IndexByte(l.text[quote+1:], '"')
	if length < 0 {
		return unclosed
	}
	return quote + length + 2
}

// numberEnd reads any spelling of a number: 1.5, .5, 1e-5, 0x1f or 1_000.
func (l *lexer) numberEnd(at int) int {
	for {
		at = l.skip(at, digit)
		next := l.peek(at)
		isExponentSign := (next == '+' || next == '-') && l.text[at-1]|0x20 == 'e' && classes[l.peek(at+1)] == digit
		if next != '.' && !isExponentSign {
			return at
		}
		at++
	}
}

func (l *lexer) lineEnd(at int) int {
	length := bytes.IndexAny(l.text[at:], "\r\n")
	if length < 0 {
		return len(l.text)
	}
	return at + length
}

// commentEnd reads a comment between /* and */. Those nest.
func (l *lexer) commentEnd(at int) int {
	depth := 0
	for ; at+1 < len(l.text); at++ {
		switch string(l.text[at : at+2]) {
		case "/*":
			depth++
			at++
		case "*/":
			depth--
			at++
			if depth == 0 {
				return at + 1
			}
		}
	}
	return unclosed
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
	const (
		lead = " \t\r\n+-"
		glue = lead + ",()"
	)
	if l.valueEnd > 0 && (l.arrayDepth > 0 || l.skipBack(start, glue) <= l.valueEnd) {
		l.message.holes[len(l.message.holes)-1].end = uint16(end)
	} else {
		l.message.addHole(l.skipBack(start, lead), end, valueHole)
	}
	l.valueEnd = end
}

// peek returns the byte at an offset, or zero past the end.
func (l *lexer) peek(at int) byte {
	if at >= len(l.text) {
		return 0
	}
	return l.text[at]
}

// skip passes over bytes of the given class and of those after it.
func (l *lexer) skip(at int, least class) int {
	text := l.text
	for at < len(text) && classes[text[at]] >= least {
		at++
	}
	return at
}

// skipBack goes back over bytes of a set, at most to the latest value.
func (l *lexer) skipBack(at int, set string) int {
	for at > max(l.start, l.valueEnd) && strings.IndexByte(set, l.text[at-1]) >= 0 {
		at--
	}
	return at
}
