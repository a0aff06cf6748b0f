package sql

// A dialect is the two settings of a session that change where tokens end. Only
// the server knows them for sure, since a pipeline may change them at any time.
type dialect struct {
	backslashEscapes bool // standard_conforming_strings is off
	encoding         encoding
}

// An encoding is a family of values of client_encoding.
type encoding uint8

const (
	asciiSafe  encoding = iota // no character has an ASCII byte in it, as in UTF-8
	shiftJIS                   // SJIS and SHIFT_JIS_2004
	doubleByte                 // BIG5, GBK, UHC and GB18030
)

var dialects = [...]dialect{
	{false, asciiSafe}, {false, shiftJIS}, {false, doubleByte},
	{true, asciiSafe}, {true, shiftJIS}, {true, doubleByte},
}

// minTrailByte is the lowest second byte of a character, apart from digits. So
// a backslash can be one, but no quote, $ or mark of a comment can.
const minTrailByte = 0x40

func (e encoding) isLeadByte(b byte) bool {
	isKatakana := 0xa1 <= b && b <= 0xdf
	return b >= 0x80 && (e == doubleByte || e == shiftJIS && !isKatakana)
}

// A tail describes how the token so far ends.
type tail struct {
	backslashes   int  // in a row
	afterHighByte bool // the byte before those is not ASCII
	afterLeadByte bool // and it begins a character of two bytes
}

func (t *tail) add(p []byte, e encoding) {
	for _, b := range p {
		if b == '\\' {
			t.backslashes++
			continue
		}
		isTrailByte := t.afterLeadByte && t.backslashes == 0
		*t = tail{afterHighByte: b >= 0x80, afterLeadByte: !isTrailByte && e.isLeadByte(b)}
	}
}

// isQuoteEscaped judges a quote that follows the tail of a string.
func (l *Lexer) isQuoteEscaped() bool {
	backslashes := l.tail.backslashes
	if backslashes == 0 {
		return false
	}
	l.doubtful = l.doubtful || l.tail.afterHighByte || !l.escapes && backslashes%2 == 1
	if l.tail.afterLeadByte {
		backslashes--
	}
	return backslashes%2 == 1 && (l.escapes || l.dialect.backslashEscapes)
}

// Doubtful reports whether some token so far would have ended elsewhere with
// another standard_conforming_strings or client_encoding. That is rare: it
// takes a backslash before a quote, or punctuation straight after a name that
// is not ASCII. [Lexer.Settle] then finds out how to read it.
func (l *Lexer) Doubtful() bool { return l.doubtful }

// Settle reads text ahead under every setting, and from then on reads as the
// settings do under which it can be SQL. It returns how many bytes all of those
// cut into the same tokens; any byte after that may be part of a literal. isLast
// says that no piece follows. The Lexer must stand before a token.
func (l *Lexer) Settle(text []byte, isLast bool) (certain int) {
	start := *l
	found := false
	for _, d := range dialects {
		other := start
		other.dialect = d
		switch {
		case !other.accepts(text, isLast):
		case found:
			certain = min(certain, agreement(*l, other, text))
		default:
			*l, certain, found = other, len(text), true
		}
	}
	return certain
}

func (l *Lexer) accepts(text []byte, isLast bool) bool {
	ahead := *l
	for len(text) > 0 && !ahead.invalid {
		_, n := ahead.Next(text)
		text = text[n:]
	}
	return ahead.Complete() || !isLast && !ahead.invalid
}

// agreement returns the offset of the first token on which two lexers differ.
func agreement(a, b Lexer, text []byte) (at int) {
	for at < len(text) {
		_, n := a.Next(text[at:])
		if _, other := b.Next(text[at:]); other != n || a.state != b.state {
			break
		}
		at += n
	}
	return at
}
