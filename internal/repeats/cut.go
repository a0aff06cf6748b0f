package repeats

import (
	"bytes"

	"github.com/pgpress/pgpress/internal/sql"
	"github.com/pgpress/pgpress/internal/wire"
)

// The types of the messages that have templates.
var (
	ClientTypes = wire.Only(wire.Query, wire.Parse, wire.Bind, wire.Describe, wire.Execute,
		wire.Close, wire.Sync, wire.Flush, wire.CopyDone)
	ServerTypes = wire.Only(wire.RowDescription, wire.CommandComplete, wire.ParseComplete,
		wire.BindComplete, wire.CloseComplete, wire.NoData, wire.PortalSuspended,
		wire.ParameterDescription, wire.EmptyQueryResponse, wire.CopyOutResponse, wire.CopyInResponse, wire.CopyDone, wire.ReadyForQuery)
)

// cut finds the values of a message. All of a body that it does not understand
// is one value.
func (e *Encoder) cut(typ byte, body []byte) *cutMessage {
	m := &e.message
	m.typ = typ
	m.body = body
	m.holes = m.holes[:0]
	m.long = m.long[:0]
	var understood bool
	switch {
	case len(body) == 0:
		understood = true
	case typ == wire.CopyData:
		understood = m.cutReplication()
	case !e.FromClient:
		understood = m.cutReply()
	case typ == wire.Query:
		end, ok := m.cutSQL(0)
		understood = ok && end == len(body)
	default:
		understood = m.cutExtended()
	}
	if !understood {
		m.holes = m.holes[:0]
		m.long = m.long[:0]
		m.addHole(0, len(body), valueHole)
	}
	m.shorten()
	return m
}

func (m *cutMessage) cutReply() (understood bool) {
	switch m.typ {
	case wire.RowDescription, wire.CopyOutResponse, wire.CopyInResponse, wire.ReadyForQuery:
		return true
	case wire.ParameterDescription:
		return m.cutTypes(0)
	case wire.CommandComplete:
		end, ok := m.stringEnd(0)
		count := bytes.LastIndexByte(m.body[:end], ' ') + 1
		if count < end && sql.IsDigit(m.body[count]) {
			m.addHole(count, end, countHole)
		}
		return ok && end == len(m.body)-1
	}
	return false
}

// cutExtended cuts a message of the extended query protocol.
func (m *cutMessage) cutExtended() (understood bool) {
	switch m.typ {
	case wire.Parse:
		return m.cutParse()
	case wire.Bind:
		return m.cutBind()
	case wire.Describe, wire.Close:
		end, ok := m.cutName(1)
		return ok && end == len(m.body)
	case wire.Execute:
		const rowLimitSize = 4
		end, ok := m.cutName(0)
		return ok && end+rowLimitSize == len(m.body)
	}
	return false
}

// cutParse counts the parameters' types as a value, because some drivers choose
// them by the parameters: int2 for a small number, and none for NULL.
func (m *cutMessage) cutParse() (understood bool) {
	at, ok := m.cutName(0)
	if !ok {
		return false
	}
	at, ok = m.cutSQL(at)
	return ok && m.cutTypes(at)
}

// cutTypes cuts the list of types that ends a message.
func (m *cutMessage) cutTypes(start int) (understood bool) {
	list := m.body[start:]
	if len(list) < countSize || len(list) != countSize+oidSize*countOf(list) {
		return false
	}
	if len(list) > countSize {
		m.addHole(start, len(m.body), typesHole)
	}
	return true
}

// cutBind counts the parameters' formats as a value, for the same reason.
func (m *cutMessage) cutBind() (understood bool) {
	statement, ok := m.cutName(0)
	if !ok {
		return false
	}
	formats, ok := m.cutName(statement)
	if !ok {
		return false
	}
	size, ok := measureParameters(m.body[formats:])
	m.addHole(formats, formats+size, parametersHole)
	return ok
}

// cutName cuts the name of a statement or portal, and returns the offset after
// it. Drivers put a counter or a hash of the SQL behind a prefix, as in S_1 and
// stmtcache_9f2c, so only leading words that end in _ stay in the template.
func (m *cutMessage) cutName(start int) (next int, ok bool) {
	end, ok := m.stringEnd(start)
	if end == start {
		return end + 1, ok
	}
	for i := start; i < end && !sql.IsDigit(m.body[i]); i++ {
		if m.body[i] == '_' && i+1 < end {
			start = i + 1
		}
	}
	kind := nameHole
	if end-start > maxName {
		kind = valueHole
	}
	m.addHole(start, end, kind)
	return end + 1, ok
}

// stringEnd finds the zero that ends a string. Without one it returns start.
func (m *cutMessage) stringEnd(start int) (end int, ok bool) {
	length := bytes.IndexByte(m.body[start:], 0)
	return start + max(length, 0), length >= 0
}
