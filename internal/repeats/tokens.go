package repeats

import "bytes"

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

func isDigit(b byte) bool { return classes[b] == digit }

// unclosed is the end of a token that has none.
const unclosed = -1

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
		isExponentSign := (next == '+' || next == '-') && l.text[at-1]|0x20 == 'e' && isDigit(l.peek(at+1))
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
