package rows

import (
	"bytes"

	"github.com/pgpress/pgpress/internal/sql"
)

// A statement follows SQL that may be cut anywhere, and finds the column for each literal.
//
// A list is rows of literals: those of VALUES, the items of IN, or the branches of CASE. Each
// place in its rows is a column. Any other literal has a column to itself, which it shares
// only with the same literal of the other statements in its group.
type statement struct {
	lexer    sql.Lexer
	skeleton uint64 // the hash of its text so far, without literals and rows
	kind     statementKind
	// Its marks in the current scan have keys without the group's, from this one on.
	firstMark, start int
	tables           uint32 // of its own, once it has been cut
	isCut            bool

	place    place
	literals int // outside lists
	lists    int
	rows     int // in all lists
	list     list
	array    int  // brackets that are open within ARRAY[
	open     bool // the last piece ended in a literal
	slot     slot // of the latest literal
	ranges   []placeholders
}

type statementKind uint8

const (
	noStatement statementKind = iota // no token has come yet
	withLiterals
	withBareValues // such as SET, whose values need no quotes
	unreadable     // no SQL, or SQL that depends on the session's settings; so is the rest of the message
)

// A place is what the latest tokens have begun.
type place uint8

const (
	outsideLists place = iota
	afterValues        // or after a row: a ( begins the next
	afterIn
	afterInBracket // the first token tells rows, items and a query apart
	inRow
	inItems // of an IN, each of which is a row
	inCases
)

// A list is the one that the latest token is in.
type list struct {
	table    uint32
	depth    int // of brackets and CASEs within the item
	column   int
	literals int // in the item
	from     int // where the item begins in this piece, or -1
	// The placeholders in the row, and a hash of their columns in this row and the one before.
	first, count       int
	places, lastPlaces uint64
}

// An item may have several literals, as a call of a function does. The later ones go to further tables.
const tablesPerList = 4

func (r *requests) beginSQL(at int) {
	r.statement = statement{ranges: r.statement.ranges[:0], firstMark: len(r.all), start: at}
	r.next = inSQL
}

func (r *requests) markQuery(piece []byte, at int, resumes bool) {
	if r.next != inSQL {
		r.loose(at, len(piece))
		return
	}
	r.markSQL(piece, at, resumes, true)
	r.endStatement(len(piece), r.missing <= 0)
}

// markSQL marks the SQL from an offset on. With mayHaveSeveral it ends all statements but the last.
func (r *requests) markSQL(text []byte, at int, resumes, mayHaveSeveral bool) {
	s := &r.statement
	if resumes {
		s.firstMark, s.start, s.list.from = len(r.all), at, -1
	}
	for at < len(text) && s.kind != unreadable {
		if s.list.from == unbegun && s.place != inCases {
			at = r.markSimpleItems(text, at)
		}
		if text[at] == ' ' && !resumes {
			at++
			continue
		}
		kind, n := s.lexer.Next(text[at:])
		switch {
		case s.lexer.Invalid(), s.lexer.Doubtful() && !r.isUsualDialect:
			s.kind = unreadable
		case kind == sql.Symbol && text[at] == ';' && mayHaveSeveral:
			r.endStatement(at+n, true)
			*s = statement{lexer: s.lexer, ranges: s.ranges[:0], firstMark: len(r.all), start: at + n}
		case kind != sql.Space:
			r.markToken(text, kind, at, at+n, resumes)
		}
		at += n
		resumes = false
	}
}

func (r *requests) markToken(text []byte, kind sql.Kind, start, end int, resumes bool) {
	s, token := &r.statement, text[start:end]
	wasOpen := s.open && resumes
	s.open = false
	if kind == sql.Word && resumes {
		kind = sql.QuotedName // It may be the end of a longer word.
	}
	if s.kind == noStatement && kind != sql.Comment && token[0] != 0 {
		s.kind = withLiterals
		if sql.IsKeyword(token, "set") || sql.IsKeyword(token, "alter") || sql.IsKeyword(token, "create") {
			s.kind = withBareValues
		}
	}
	if s.array > 0 {
		r.extendArray(kind, token[0], start, end, resumes)
		return
	}
	if s.place != inRow {
		s.beforeToken(kind, token)
	}
	if s.list.from == unbegun {
		s.list.from = start
	}
	isInList := s.place >= inRow
	switch {
	case kind == sql.String, kind == sql.Number, kind == sql.Comment, kind == sql.Word && sql.IsConstant(token),
		kind == sql.Placeholder && isInList:
		r.markLiteral(text, kind, start, end, wasOpen)
		s.open = end == len(text)
	case kind == sql.Symbol && token[0] == '[' && start >= len("array") && sql.IsKeyword(text[start-len("array"):start], "array"):
		r.markLiteral(text, kind, start, end, false)
		s.array = 1
	case isInList:
		r.inList(text, kind, start, end)
	default:
		s.outsideList(text, kind, start, end)
	}
}

// markSimpleItems is the quick way through the items of a list that are one plain literal
// and a comma. It returns where the first other one begins, which is before the end.
func (r *requests) markSimpleItems(text []byte, at int) int {
	s := &r.statement
	l := &s.list
	for l.table < tablesPerGroup {
		from := at
		if text[from] == ' ' && from+1 < len(text) {
			from++
		}
		start, end, to := from, from+1, 0
		switch first := text[from]; {
		case first == '\'':
			start++
			end += bytes.IndexByte(text[start:], '\'')
			if to = end + 1; end < start || text[end-1] == '\\' {
				return at
			}
		case sql.IsDigit(first), first == '-':
			for end < len(text) && (sql.IsDigit(text[end]) || text[end] == '.') {
				end++
			}
			to = end
		case first == 'N' && bytes.HasPrefix(text[from:], []byte(spelledNull[putValue])):
			end, to = from+len("NULL"), from+len("NULL")
		default:
			return at
		}
		if to+1 >= len(text) || text[to] != ',' {
			return at
		}
		r.cell(putValue, slot{l.table, l.column}, from, start, end, to, text[from] == 'N')
		if at = to + 1; s.place == inRow {
			l.column++
		} else {
			s.rows++
		}
	}
	return at
}

// unbegun is the start of an item that has had no token.
const unbegun = -2

// beforeToken leaves a place that the token does not continue.
func (s *statement) beforeToken(kind sql.Kind, token []byte) {
	is := func(symbol byte) bool { return kind == sql.Symbol && token[0] == symbol }
	switch s.place {
	case afterValues:
		if !is('(') && !is(',') && kind != sql.Comment {
			s.place = outsideLists
		}
	case afterIn:
		if !is('(') {
			s.place = outsideLists
		}
	case afterInBracket:
		switch {
		case is('('):
			s.beginList(afterValues)
		case kind == sql.Word && !sql.IsConstant(token) && !sql.IsKeyword(token, "cast"):
			s.place = outsideLists
		default:
			s.beginList(inItems)
			s.beginRow()
		}
	}
}

func (s *statement) outsideList(text []byte, kind sql.Kind, start, end int) {
	token := text[start:end]
	switch {
	case s.place == afterValues:
		if token[0] == '(' {
			s.place = inRow
			s.beginRow()
		}
		return
	case s.place == afterIn:
		s.place = afterInBracket
	case kind != sql.Word:
	case sql.IsKeyword(token, "values"):
		s.beginList(afterValues)
	case sql.IsKeyword(token, "in"):
		s.place = afterIn
	case sql.IsKeyword(token, "when"):
		s.beginList(inCases)
		s.beginRow()
	}
	// Drivers add signs and casts to some literals and not to others.
	if isCast := token[0] == ':' || start > 0 && text[start-1] == ':'; !isCast && token[0] != '-' && token[0] != 0 {
		s.hash(token)
	}
}

func (s *statement) hash(token []byte) {
	const prime = 1099511628211
	for _, b := range token {
		s.skeleton = (s.skeleton ^ uint64(b)) * prime
	}
	s.skeleton = (s.skeleton ^ 0x100) * prime
}

func (s *statement) beginList(p place) {
	s.place = p
	s.list = list{table: uint32(listTables + tablesPerList*s.lists), from: -1}
	s.lists++
}

func (s *statement) beginRow() {
	s.rows++
	s.list.column, s.list.literals, s.list.from = 0, 0, unbegun
}

// inList takes a token that is no literal.
func (r *requests) inList(text []byte, kind sql.Kind, start, end int) {
	s, token := &r.statement, text[start:end]
	l := &s.list
	isWord := func(keyword string) bool { return kind == sql.Word && sql.IsKeyword(token, keyword) }
	if kind != sql.Symbol && s.place == inCases && s.rows <= 2 {
		s.hash(token) // Branches are alike only if they test the same thing.
	}
	switch symbol := token[0]; {
	case kind == sql.Symbol && (symbol == '(' || symbol == '['), isWord("case"):
		l.depth++
	case l.depth > 0:
		if kind == sql.Symbol && (symbol == ')' || symbol == ']') || isWord("end") {
			l.depth--
		}
	case kind == sql.Symbol && symbol == ',' && s.place == inRow, s.place == inCases && isWord("then"):
		r.endItem(text, start)
		l.column++
	case kind == sql.Symbol && symbol == ',' && s.place == inItems, s.place == inCases && isWord("when"):
		r.endRow(text, start)
		s.beginRow()
	case kind == sql.Symbol && symbol == ')' && s.place == inRow:
		r.endRow(text, start)
		s.place = afterValues
	case kind == sql.Symbol && (symbol == ')' || symbol == ','), isWord("else"), isWord("end"):
		r.endRow(text, start)
		s.place = outsideLists
	}
}

// endItem gives an item's only literal all that follows it, such as a cast, which a NULL would lack.
func (r *requests) endItem(text []byte, end int) {
	l := &r.statement.list
	if last := len(r.all) - 1; l.literals == 1 && l.from >= 0 && last >= r.statement.firstMark {
		if m := &r.all[last]; m.action == putValue && !m.isNull && int(m.from) == l.from {
			for end > int(m.to) && text[end-1] == ' ' {
				end--
			}
			m.to = int32(end)
		}
	}
	l.literals, l.from = 0, unbegun
}

func (r *requests) endRow(text []byte, end int) {
	r.endItem(text, end)
	s := &r.statement
	l := &s.list
	l.from = -1
	if l.count > 0 {
		last := len(s.ranges) - 1
		switch {
		case l.first < 0, last >= 0 && l.first < s.ranges[last].first+s.ranges[last].count:
		case last >= 0 && l.places == l.lastPlaces && l.first == s.ranges[last].first+s.ranges[last].count:
			s.ranges[last].count += l.count
		case len(s.ranges) < maxRanges:
			s.ranges = append(s.ranges, placeholders{l.first, l.count, l.count})
		}
	}
	l.count, l.places, l.lastPlaces = 0, 0, l.places
}

// notePlaceholder follows the numbers of a row's placeholders, which must rise by one.
func (l *list) notePlaceholder(digits []byte) {
	index := 0
	for _, digit := range digits[:min(len(digits), 6)] {
		index = 10*index + int(digit-'0')
	}
	if index--; l.count == 0 {
		l.first = index
	} else if index != l.first+l.count {
		l.first = -1
	}
	l.count++
	l.places = l.places*31 + uint64(l.column) + 1
}

// markLiteral takes a token, which continues the last literal if that was open.
func (r *requests) markLiteral(text []byte, kind sql.Kind, start, end int, wasOpen bool) {
	s := &r.statement
	l := &s.list
	from, to := start, end
	switch {
	case wasOpen:
	case s.place < inRow:
		s.slot = slot{literalTable, s.literals}
		s.literals++
		s.hash(nil)
	default:
		s.slot = slot{l.table + uint32(l.literals), l.column}
		if l.literals == 0 && l.from >= 0 {
			from = l.from
		}
		if l.literals++; l.literals > tablesPerList || s.slot.table >= tablesPerGroup {
			s.slot.column = noColumn
		}
	}
	switch kind {
	case sql.String:
		if quote := bytes.IndexByte(text[start:min(start+len("u&'"), end)], '\''); quote >= 0 && !wasOpen && text[start] != '$' {
			start += quote + 1
		}
		if end > start && text[end-1] == '\'' {
			end--
		}
	case sql.Number:
		if start > r.markedEnd() && text[start-1] == '-' {
			start--
			from = min(from, start)
		}
	case sql.Placeholder:
		if !wasOpen && text[start] == '$' {
			start++
			l.notePlaceholder(text[start:end])
		}
	}
	r.cell(putValue, s.slot, from, start, end, to, string(text[from:to]) == spelledNull[putValue])
}

// noColumn sends a value loose.
const noColumn = 1 << 16

func (r *requests) markedEnd() int {
	if len(r.all) == 0 {
		return r.statement.start
	}
	return max(int(r.all[len(r.all)-1].to), r.statement.start)
}

// extendArray makes one value of all that stands in the brackets of an ARRAY.
func (r *requests) extendArray(kind sql.Kind, first byte, start, end int, resumes bool) {
	s := &r.statement
	if kind == sql.Symbol && first == '[' {
		s.array++
	} else if kind == sql.Symbol && first == ']' {
		s.array--
	}
	if resumes || len(r.all) == s.firstMark {
		r.value(s.slot, start, end)
		return
	}
	m := &r.all[len(r.all)-1]
	m.end, m.to = int32(end), int32(end)
}

// continuesGroup reports whether the statement, which is whole, is like those before it.
func (r *requests) continuesGroup() bool {
	s := &r.statement
	return s.kind == withLiterals && s.skeleton == r.group.skeleton
}

// endStatement gives the statement's marks their tables. Unless it is whole, it goes on in the next scan.
func (r *requests) endStatement(end int, isWhole bool) {
	s := &r.statement
	if s.kind == noStatement && isWhole && len(r.all) == s.firstMark {
		return // A semicolon has ended the last one.
	}
	own := r.all[s.firstMark:]
	continues := isWhole && r.continuesGroup()
	if !s.isCut && !continues {
		s.tables = r.newTables(s.skeleton)
	} else if !s.isCut {
		s.tables = r.group.tables
	}
	hasLong := false
	for i := range own {
		own[i].table += s.tables
		hasLong = hasLong || own[i].end-own[i].start >= longValue
	}
	switch {
	case continues:
	case isWhole:
		r.beginGroup(s.skeleton, s.tables, s.firstMark)
	default:
		r.closeGroup(s.firstMark)
		r.loosen(own)
		s.isCut = true
	}
	// The text of a statement that stands alone is not worth steps.
	isAlone := !continues && s.rows < minRows && !hasLong && len(s.ranges) == 0 && !r.scopeAll && r.next == inSQL
	if s.kind != withLiterals || isAlone {
		r.all = r.all[:s.firstMark]
		r.loose(s.start, end)
		r.group.firstMark = min(r.group.firstMark, len(r.all))
	}
	if isWhole && s.kind == withLiterals {
		r.group.runs++
		r.group.rows += max(s.rows, 1)
	} else if !isWhole {
		r.group.firstMark = len(r.all)
	}
}
