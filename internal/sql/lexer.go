// Package sql cuts SQL into tokens by the rules of PostgreSQL's lexer, so that
// its literals can be told from the rest. It knows no grammar.
package sql

import "bytes"

// A Kind is a class of tokens.
type Kind uint8

// The kinds of token.
const (
	Symbol      Kind = iota // one byte of an operator or of punctuation
	Space                   // one or more bytes of white space
	Word                    // a keyword, or a name without quotes
	QuotedName              // with its quotes; a doubled quote begins another token
	Placeholder             // such as $1
	Number                  // without a sign
	String                  // in any kind of quoting, with its prefix and quotes
	Comment                 // without the line break that ends it
)

// A state says which token the last piece of text ended in.
type state uint8

const (
	between state = iota
	inWord
	inNumber
	inPlaceholder
	inLineComment
	afterE     // a word so far, or the prefix of a string
	afterMinus // a symbol so far, or the start of a comment
	afterSlash
	// The text cannot end in the states from here on.
	afterDollar
	inTag
	inDollarString
	inString
	inQuotedName
	inBlockComment
)

// A Lexer reads one text, which may come in pieces that are cut anywhere. It
// holds none of the text, and a copy of a Lexer goes on from the same place.
// The zero Lexer is ready, and reads as PostgreSQL does by default.
//
// A token that is cut comes as several tokens. They have the kind of the whole,
// except that the first bytes of an opening mark, such as the E of E'a' or the
// first - of a comment, are judged without what follows the cut.
type Lexer struct {
	dialect dialect
	state   state
	// escapes is set from an E'...' string to the next token that cannot continue it.
	escapes  bool
	doubtful bool
	invalid  bool
	tail     tail

	previous byte // in a block comment, the last byte unless it completed a mark
	depth    int  // of block comments
	// The tag of a dollar-quoted string, and what has followed the last $ in it.
	tag, candidate digest
}

// Next reads the token that text begins with or continues, and returns its
// length, which is at least 1. text must not be empty.
func (l *Lexer) Next(text []byte) (kind Kind, n int) {
	if l.state != between {
		if kind, n = l.resume(text); n > 0 {
			return kind, n
		}
	}
	escapes := l.escapes
	l.escapes = false
	l.tail = tail{}
	switch classes[text[0]] {
	case space:
		l.escapes = escapes
		for n = 1; n < len(text) && classes[text[n]] == space; {
			n++
		}
		return Space, n
	case letter:
		return l.word(text)
	case digit:
		return Number, l.numberEnd(text, 1)
	case singleQuote:
		l.escapes = escapes // a string straight after another continues it
		return String, l.stringEnd(text, 1)
	case doubleQuote:
		return QuotedName, l.quotedNameEnd(text, 1)
	case dollar:
		return l.dollar(text, 1)
	case dot:
		if len(text) > 1 && IsDigit(text[1]) {
			return Number, l.numberEnd(text, 1)
		}
	case minus:
		l.escapes = escapes
		return l.minus(text, 1)
	case slash:
		return l.slash(text, 1)
	case backslash:
		l.invalid = true
	}
	return Symbol, 1
}

// resume reads the rest of a token that was cut, which may be nothing.
func (l *Lexer) resume(text []byte) (kind Kind, n int) {
	switch l.state {
	case afterE:
		if text[0] == '\'' {
			l.escapes = true
			return String, l.stringEnd(text, 1)
		}
		return Word, l.wordEnd(text, 0)
	case inWord:
		return Word, l.wordEnd(text, 0)
	case inNumber:
		return Number, l.numberEnd(text, 0)
	case inPlaceholder:
		return Placeholder, l.placeholderEnd(text, 0)
	case inLineComment:
		return Comment, l.lineEnd(text, 0)
	case afterMinus:
		return l.minus(text, 0)
	case afterSlash:
		return l.slash(text, 0)
	case afterDollar:
		return l.dollar(text, 0)
	case inTag:
		return String, l.tagEnd(text, 0)
	case inDollarString:
		return String, l.dollarStringEnd(text, 0)
	case inString:
		return String, l.stringEnd(text, 0)
	case inQuotedName:
		return QuotedName, l.quotedNameEnd(text, 0)
	}
	return Comment, l.blockCommentEnd(text, 0)
}

// Invalid reports whether a backslash or a lone $ has stood outside quotes and comments.
func (l *Lexer) Invalid() bool { return l.invalid }

// Complete reports whether the text so far could be all of some SQL: it is not
// Invalid, and no quote or comment is open.
func (l *Lexer) Complete() bool { return !l.invalid && l.state < afterDollar }

// endAt ends a token at an offset. At the end of the text it may go on in the given state.
func (l *Lexer) endAt(text []byte, at int, open state) int {
	l.state = between
	if at == len(text) {
		l.state = open
	}
	return at
}

// word reads a name or keyword, or a string that begins with letters.
func (l *Lexer) word(text []byte) (kind Kind, n int) {
	n = l.wordEnd(text, 0)
	if n > 1 {
		return Word, n
	}
	prefix := text[0] | lowerCase
	switch rest := text[1:]; {
	case len(rest) == 0:
		if prefix == 'e' {
			l.state = afterE
		}
	case rest[0] == '\'' && (prefix == 'e' || prefix == 'n' || prefix == 'b' || prefix == 'x'):
		l.escapes = prefix == 'e'
		return String, l.stringEnd(text, len("e'"))
	case prefix == 'u' && bytes.HasPrefix(rest, []byte("&'")):
		return String, l.stringEnd(text, len("u&'"))
	}
	return Word, n
}

func (l *Lexer) wordEnd(text []byte, at int) int {
	return l.endAt(text, l.skipName(text, at, dollar), inWord)
}

// skipName passes over bytes of the given class and of those after it, and over
// the second bytes of characters.
func (l *Lexer) skipName(text []byte, at int, least class) int {
	for {
		start := at
		at = skip(text, at, least)
		if at < len(text) && text[at] < minTrailByte {
			return at
		}
		l.tail.add(text[start:at], l.dialect.encoding)
		if at == len(text) || !l.tail.afterHighByte {
			return at
		}
		l.doubtful = true
		if !l.tail.afterLeadByte {
			return at
		}
		l.tail = tail{}
		at++
	}
}

// numberEnd reads any spelling of a number: 1.5, .5, 1e-5, 0x1f or 1_000.
func (l *Lexer) numberEnd(text []byte, at int) int {
	for {
		at = skip(text, at, digit)
		if at == len(text) || text[at] != '.' && !isExponentSign(text, at) {
			return l.endAt(text, at, inNumber)
		}
		at++
	}
}

func isExponentSign(text []byte, at int) bool {
	return (text[at] == '-' || text[at] == '+') && at > 0 && text[at-1]|lowerCase == 'e' &&
		at+1 < len(text) && IsDigit(text[at+1])
}

func (l *Lexer) placeholderEnd(text []byte, at int) int {
	for at < len(text) && IsDigit(text[at]) {
		at++
	}
	return l.endAt(text, at, inPlaceholder)
}

// stringEnd reads on within single quotes.
func (l *Lexer) stringEnd(text []byte, at int) int {
	for {
		length := bytes.IndexByte(text[at:], '\'')
		if length < 0 {
			l.tail.add(text[at:], l.dialect.encoding)
			l.state = inString
			return len(text)
		}
		quote := at + length
		escaped := false
		if length == 0 || text[quote-1] == '\\' {
			l.tail.add(text[at:quote], l.dialect.encoding)
			escaped = l.isQuoteEscaped()
		}
		l.tail = tail{}
		at = quote + 1
		switch {
		case escaped:
		case at < len(text) && text[at] == '\'':
			at++
		default:
			l.state = between
			return at
		}
	}
}

func (l *Lexer) quotedNameEnd(text []byte, at int) int {
	length := bytes.IndexByte(text[at:], '"')
	if length < 0 {
		l.state = inQuotedName
		return len(text)
	}
	l.state = between
	return at + length + 1
}

// dollar reads what follows a $: a placeholder, or a dollar-quoted string.
func (l *Lexer) dollar(text []byte, at int) (kind Kind, n int) {
	switch {
	case at == len(text):
		l.state = afterDollar
		return Symbol, at
	case IsDigit(text[at]):
		return Placeholder, l.placeholderEnd(text, at)
	}
	l.tag = digest{}
	return String, l.tagEnd(text, at)
}

func (l *Lexer) tagEnd(text []byte, at int) int {
	end := l.skipName(text, at, digit)
	l.tag.add(text[at:end])
	if end < len(text) && text[end] == '$' {
		l.candidate = digest{length: l.tag.length + 1} // the $ that opens cannot also close
		return l.dollarStringEnd(text, end+1)
	}
	l.invalid = l.invalid || end < len(text)
	return l.endAt(text, end, inTag)
}

func (l *Lexer) dollarStringEnd(text []byte, at int) int {
	for {
		run, _, found := bytes.Cut(text[at:], []byte("$"))
		l.candidate.add(run[:min(len(run), max(l.tag.length+1-l.candidate.length, 0))])
		if !found {
			l.state = inDollarString
			return len(text)
		}
		at += len(run) + 1
		if l.candidate == l.tag {
			l.state = between
			return at
		}
		l.candidate = digest{}
	}
}

// A digest stands for a tag, which may have any length.
type digest struct {
	length int
	hash   uint64
}

func (d *digest) add(p []byte) {
	const fnvPrime = 1099511628211
	d.length += len(p)
	for _, b := range p {
		d.hash = (d.hash ^ uint64(b)) * fnvPrime
	}
}

// minus reads what follows a -.
func (l *Lexer) minus(text []byte, at int) (kind Kind, n int) {
	if at < len(text) && text[at] == '-' {
		return Comment, l.lineEnd(text, at+1)
	}
	l.escapes = l.escapes && at == len(text)
	return Symbol, l.endAt(text, at, afterMinus)
}

func (l *Lexer) lineEnd(text []byte, at int) int {
	for at < len(text) && text[at] != '\n' && text[at] != '\r' {
		at++
	}
	return l.endAt(text, at, inLineComment)
}

// slash reads what follows a /.
func (l *Lexer) slash(text []byte, at int) (kind Kind, n int) {
	if at < len(text) && text[at] == '*' {
		l.depth, l.previous = 1, 0
		return Comment, l.blockCommentEnd(text, at+1)
	}
	return Symbol, l.endAt(text, at, afterSlash)
}

// blockCommentEnd reads on between /* and */, which nest.
func (l *Lexer) blockCommentEnd(text []byte, at int) int {
	for ; at < len(text); at++ {
		b := text[at]
		switch {
		case l.previous == '/' && b == '*':
			l.depth++
			b = 0
		case l.previous == '*' && b == '/':
			l.depth--
			b = 0
			if l.depth == 0 {
				l.state = between
				return at + 1
			}
		}
		l.previous = b
	}
	l.state = inBlockComment
	return at
}

// IsKeyword compares a Word, in any case, with a keyword in lower case.
func IsKeyword(word []byte, keyword string) bool {
	if len(word) != len(keyword) {
		return false
	}
	for i, b := range word {
		if b|lowerCase != keyword[i] {
			return false
		}
	}
	return true
}

// IsConstant reports whether a Word stands where a literal would: NULL, TRUE,
// FALSE or DEFAULT.
func IsConstant(word []byte) bool {
	return IsKeyword(word, "null") || IsKeyword(word, "true") || IsKeyword(word, "false") || IsKeyword(word, "default")
}

// IsDigit reports whether b is one of 0 to 9.
func IsDigit(b byte) bool { return b-'0' < 10 }

// lowerCase is the bit that makes an ASCII letter small.
const lowerCase = 0x20

// A class says what a byte may begin. The last three continue a word.
type class uint8

const (
	other class = iota
	space
	singleQuote
	doubleQuote
	backslash
	minus
	slash
	dot
	dollar
	digit
	letter
)

var classes = func() [256]class {
	table := [256]class{
		' ': space, '\t': space, '\n': space, '\v': space, '\f': space, '\r': space,
		'\'': singleQuote, '"': doubleQuote, '\\': backslash, '-': minus, '/': slash, '.': dot, '$': dollar,
	}
	for b := range table {
		switch {
		case b >= 0x80, b == '_', 'a' <= b|lowerCase && b|lowerCase <= 'z':
			table[b] = letter
		case IsDigit(byte(b)):
			table[b] = digit
		}
	}
	return table
}()

// skip passes over bytes of the given class and of those after it.
func skip(text []byte, at int, least class) int {
	for at < len(text) && classes[text[at]] >= least {
		at++
	}
	return at
}
