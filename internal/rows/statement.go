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
