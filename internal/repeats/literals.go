package repeats

import (
	"bytes"

	"github.com/pgpress/pgpress/internal/sql"
)

// cutSQL cuts the string of SQL that begins at start, and returns the offset
// after it. Whatever may be a literal under some setting of the session is in a
// value, and so is all of a text that is no SQL.
func (m *cutMessage) cutSQL(start int) (next int, ok bool) {
	end, ok := m.stringEnd(start)
	earlier := len(m.holes)
	restart := func() {
		m.holes = m.holes[:earlier]
		m.long = m.long[:0]
	}
	var lexer sql.Lexer
	m.findLiterals(&lexer, start, end)
	certain := end
	switch {
	case lexer.Doubtful():
		restart()
		lexer = sql.Lexer{}
		certain = start + lexer.Settle(m.body[start:end], true)
		m.findLiterals(&lexer, start, certain)
	case !lexer.Complete():
		restart()
		certain = start
	}
	if certain < end {
		m.addHole(certain, end, valueHole)
	}
	return end + 1, ok
}

// A clause says which words of a statement are values. The value of a setting or
// of an option needs no quotes, as in SET app.token = abc.
type clause uint8

const (
	atStatement  clause = iota // before its first token
	inOther                    // no word is a value
	inSet                      // after the SET that begins it
	inDefinition               // in ALTER or CREATE
	inSetting                  // all is a value, up to the end of the statement
)

// A literalFinder makes holes for the literals and comments in SQL. Its aim is
// that a statement has one template whatever its literals are, so a value
// includes all that drivers vary with it: the space and sign before it, its
// quotes, a cast after it, and the other items of its list.
type literalFinder struct {
	*cutMessage
	start int // of the SQL

	clause     clause
	valueEnd   int  // of the latest value; zero before the first
	listEnd    int  // of the latest item in the list of an IN, or of its "("
	inEnd      int  // of the latest IN
	array      span // the outermost word ARRAY
	arrayDepth int  // brackets that are open within it
}

func (m *cutMessage) findLiterals(lexer *sql.Lexer, start, end int) {
	f := literalFinder{cutMessage: m, start: start}
	text := m.body[:end]
	for at := start; at < end; {
		kind, n := lexer.Next(text[at:])
		if kind != sql.Space && at >= f.valueEnd {
			f.token(text, kind, span{at, at + n})
		}
		at += n
	}
}

func (f *literalFinder) token(text []byte, kind sql.Kind, token span) {
	isValue := f.clause == inSetting
	switch kind {
	case sql.String, sql.Number, sql.Comment:
		isValue = true
		if f.arrayDepth == 0 {
			f.addLong(token)
		}
	case sql.Placeholder:
		// Or each length of the list would have its own template.
		isValue = isValue || f.continuesList(token)
	case sql.Word:
		word := text[token.start:token.end]
		if sql.IsKeyword(word, "array") && bytes.HasPrefix(text[token.end:], []byte("[")) {
			if f.arrayDepth == 0 {
				f.array = token
			}
			isValue = true
		}
		if sql.IsKeyword(word, "in") {
			f.inEnd = token.end
		}
		isValue = isValue || sql.IsConstant(word)
		f.clause = f.clause.afterWord(word)
	case sql.Symbol:
		isValue = f.symbol(text[token.start], token)
	}
	if isValue {
		if f.continuesList(token) {
			f.listEnd = castEnd(text, token.end)
		}
		f.addValue(token.start, castEnd(text, token.end))
	}
	if kind == sql.Symbol && text[token.start] == ']' && f.arrayDepth > 0 {
		if f.arrayDepth--; f.arrayDepth == 0 {
			f.addLong(span{f.array.start, token.end})
		}
	}
}

func (f *literalFinder) symbol(b byte, token span) (isValue bool) {
	switch {
	case b == ';':
		f.clause = atStatement
	case b == '=' && (f.clause == inSet || f.clause == inDefinition):
		f.clause = inSetting
		return false
	case b == '(' && f.inEnd > 0 && f.skipBack(token.start, f.inEnd, spaces) == f.inEnd:
		f.listEnd = token.end
	case b == '[' && (f.arrayDepth > 0 || f.array.end > 0 && token.start == f.array.end):
		f.arrayDepth++
	}
	return f.clause == inSetting || f.arrayDepth > 0
}

func (c clause) afterWord(word []byte) clause {
	is := func(keyword string) bool { return sql.IsKeyword(word, keyword) }
	switch c {
	case atStatement:
		switch {
		case is("set"):
			return inSet
		case is("alter"), is("create"):
			return inDefinition
		}
		return inOther
	case inSet:
		if is("to") || is("role") || is("authorization") || is("zone") || is("schema") || is("names") {
			return inSetting
		}
	case inDefinition:
		if is("set") {
			return inSetting
		}
	}
	return c
}

// continuesList reports whether a token is the next item in the list of an IN.
func (f *literalFinder) continuesList(token span) bool {
	return f.listEnd > 0 && f.listEnd >= f.valueEnd && f.skipBack(token.start, f.listEnd, betweenItems) == f.listEnd
}

// castEnd passes over casts such as ::date and ::int[], which drivers add to
// some values and not to others.
func castEnd(text []byte, at int) int {
	for at+len("::") < len(text) && text[at] == ':' && text[at+1] == ':' {
		var lexer sql.Lexer
		kind, n := lexer.Next(text[at+len("::"):])
		if kind != sql.Word {
			break
		}
		at += len("::") + n
		for bytes.HasPrefix(text[at:], []byte("[]")) {
			at += len("[]")
		}
	}
	return at
}

type byteSet [256]bool

func setOf(members string) *byteSet {
	var set byteSet
	for _, b := range []byte(members) {
		set[b] = true
	}
	return &set
}

var (
	spaces       = setOf(" \t\r\n")
	beforeValue  = setOf(" \t\r\n+-")
	betweenItems = setOf(" \t\r\n+-,")
	betweenRows  = setOf(" \t\r\n+-,()")
)

// addValue makes a hole for a token, or widens the latest hole if both are in
// one list, one array, one setting or the rows of one VALUES.
func (f *literalFinder) addValue(start, end int) {
	if f.valueEnd > 0 && (f.arrayDepth > 0 || f.skipBack(start, f.valueEnd, betweenRows) == f.valueEnd) {
		f.holes[len(f.holes)-1].end = int32(end)
	} else {
		f.addHole(f.skipBack(start, max(f.start, f.valueEnd), beforeValue), end, valueHole)
	}
	f.valueEnd = end
}

// skipBack goes back over bytes of a set, at most to an offset.
func (f *literalFinder) skipBack(at, least int, set *byteSet) int {
	for at > least && set[f.body[at-1]] {
		at--
	}
	return at
}
