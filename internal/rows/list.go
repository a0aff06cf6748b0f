package rows

import (
	"bytes"

	"github.com/pgpress/pgpress/internal/sql"
)

// This file follows the rows and items of a statement's lists.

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
