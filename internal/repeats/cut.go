package repeats

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/pgpress/pgpress/internal/wire"
)

// The types of the messages that have templates.
var (
	ClientTypes = wire.Only(wire.Query, wire.Parse, wire.Bind, wire.Describe, wire.Execute,
		wire.Close, wire.Sync, wire.Flush)
	ServerTypes = wire.Only(wire.RowDescription, wire.CommandComplete, wire.ParseComplete,
		wire.BindComplete, wire.CloseComplete, wire.NoData, wire.PortalSuspended,
		wire.ParameterDescription, wire.EmptyQueryResponse, wire.CopyOutResponse, wire.CopyDone)
)

// cut finds the values of a message. All of a body that it does not understand
// is one value.
func (e *Encoder) cut(typ byte, body []byte) *cutMessage {
	m := &e.message
	m.typ = typ
	m.body = body
	m.holes = m.holes[:0]
	var understood bool
	switch {
	case len(body) == 0:
		understood = true
	case !e.FromClient:
		understood = m.cutReply()
	case typ == wire.Query:
		end, ok := m.cutSQL(0, m.knownSQL(e.table.at(e.table.predicted())))
		understood = ok && end == len(body)
	default:
		understood = m.cutExtended(e.KeepStatementNames)
	}
	if !understood {
		m.holes = m.holes[:0]
		m.addHole(0, len(body), valueHole)
	}
	m.shorten()
	return m
}

func (m *cutMessage) cutReply() (understood bool) {
	switch m.typ {
	case wire.RowDescription, wire.CopyOutResponse, wire.ReadyForQuery:
		return true
	case wire.CommandComplete:
		end, ok := m.stringEnd(0)
		if count := slices.IndexFunc(m.body[:end], isDigit); count >= 0 {
			m.addHole(count, end, valueHole)
		}
		return ok && end == len(m.body)-1
	}
	return false
}

// cutExtended cuts a message of the extended query protocol.
func (m *cutMessage) cutExtended(keepStatementNames bool) (understood bool) {
	switch m.typ {
	case wire.Parse:
		return m.cutParse(keepStatementNames)
	case wire.Bind:
		return m.cutBind(keepStatementNames)
	case wire.Describe, wire.Close:
		end, ok := m.cutName(1, keepStatementNames && m.body[0] == 'S')
		return ok && end == len(m.body)
	case wire.Execute:
		const rowLimitSize = 4
		end, ok := m.cutName(0, false)
		return ok && end+rowLimitSize == len(m.body)
	}
	return false
}

// cutParse counts the parameters' types as a value, because some drivers choose
// them by the parameters: int2 for a small number, and none for NULL.
func (m *cutMessage) cutParse(keepName bool) (understood bool) {
	at, ok := m.cutName(0, keepName)
	if !ok {
		return false
	}
	at, ok = m.cutSQL(at, at)
	if types := at + countSize; ok && types < len(m.body) {
		m.addHole(types, len(m.body), valueHole)
	}
	return ok
}

// cutBind counts the parameters' formats as a value, for the same reason.
func (m *cutMessage) cutBind(keepName bool) (understood bool) {
	const formatSize = 2
	statement, ok := m.cutName(0, false)
	if !ok {
		return false
	}
	formats, ok := m.cutName(statement, keepName)
	if !ok || formats+countSize > len(m.body) {
		return false
	}
	parameters := formats + countSize + formatSize*int(binary.BigEndian.Uint16(m.body[formats:]))
	size, ok := measureFields(m.body[min(parameters, len(m.body)):])
	if !ok {
		return false
	}
	m.addHole(formats, parameters, valueHole)
	m.addHole(parameters, parameters+size, fieldsHole)
	return true
}

// cutName cuts the name of a statement or portal, and returns the offset after
// it. Drivers put a counter or a hash of the SQL behind a prefix, as in S_1 and
// stmtcache_9f2c, so only leading words that end in _ stay in the template.
func (m *cutMessage) cutName(start int, keep bool) (next int, ok bool) {
	end, ok := m.stringEnd(start)
	if end == start || keep {
		return end + 1, ok
	}
	for i := start; i < end && classes[m.body[i]] == letter; i++ {
		if m.body[i] == '_' {
			start = i + 1
		}
	}
	m.addHole(start, end, valueHole)
	return end + 1, ok
}

// stringEnd finds the zero that ends a string. Without one it returns start.
func (m *cutMessage) stringEnd(start int) (end int, ok bool) {
	length := bytes.IndexByte(m.body[start:], 0)
	return start + max(length, 0), length >= 0
}

// knownSQL returns how much of a Query needs no lexing, because a template has
// the same text before its first value. A space after that text shows that its
// last token ends there in both.
func (m *cutMessage) knownSQL(t template) int {
	if t == "" || t[0] != m.typ || len(t) >= shortenedSize {
		return 0
	}
	text, _, _ := nextPiece(t[typeSize:])
	if len(m.body) > len(text) && m.body[len(text)] == ' ' && string(m.body[:len(text)]) == text {
		return len(text)
	}
	return 0
}

// cutSQL cuts the string of SQL that begins at start and has no value before
// from, and returns the offset after it.
//
// Only the server knows whether a backslash escapes a quote in a plain string.
// By default it does not. If it does, reading on as if it did not leaves a quote
// open or a backslash outside all quotes, so that is when the other way is tried.
func (m *cutMessage) cutSQL(start, from int) (next int, ok bool) {
	end, ok := m.stringEnd(start)
	earlier := len(m.holes)
	for _, backslashEscapes := range []bool{false, true} {
		var l lexer // filled in place, which is quicker than copying a literal
		l.message = m
		l.text = m.body[:end]
		l.start = start
		l.backslashEscapes = backslashEscapes
		if l.run(from) {
			return end + 1, ok
		}
		m.holes = m.holes[:earlier]
	}
	m.addHole(start, end, valueHole)
	return end + 1, ok
}
