package records

import (
	"github.com/pgpress/pgpress/internal/repeats"
	"github.com/pgpress/pgpress/internal/wire"
)

// The limits up to which the compact form is chosen.
var (
	maxCompactRows  = 16
	maxCompactSize  = 4 << 10
	maxCompactField = 64
	maxCompactLong  = 512
	maxSharedLong   = 24
	maxSharedValues = 64
	minBatchRows    = 4
)

// A stretch is a part of a Segment that goes into one record.
type stretch struct {
	form                 form
	start, end           int // in Bytes
	startIndex, endIndex int // in Starts, of the messages that begin within it
}

// A rowsSum measures the rows of a result.
type rowsSum struct{ count, size, long int }

// nextStretch takes what follows a stretch, and chooses its form. That is a run
// of rows of one type, or else one message.
func (e *Encoder) nextStretch(s *wire.Segment, previous stretch) stretch {
	part := stretch{start: previous.end, startIndex: previous.endIndex, endIndex: previous.endIndex}
	typ := s.Continues
	isWhole := part.start > 0 || len(s.Head()) == 0
	if isWhole {
		typ = s.Bytes[part.start]
		part.endIndex++
	}
	isRows := e.options.rowTypes()[typ]
	for isRows && part.endIndex < len(s.Starts) && s.Bytes[s.Starts[part.endIndex]] == typ {
		part.endIndex++
	}
	part.end = len(s.Bytes)
	if part.endIndex < len(s.Starts) {
		part.end = int(s.Starts[part.endIndex])
	} else if isWhole {
		isWhole = s.Message(part.endIndex - 1).Last
	}

	plain := s.Bytes[part.start:part.end]
	if isRows {
		e.result.count += part.endIndex - part.startIndex
		e.result.size += len(plain)
		part.form = e.formOfRows(plain, isWhole && typ == wire.DataRow)
	} else {
		e.result = rowsSum{}
		part.form = e.formOfMessage(typ, plain, isWhole)
	}
	return part
}

func (e *Encoder) formOfRows(rows []byte, wholeDataRows bool) form {
	switch {
	case wholeDataRows && e.suitsCompact(rows):
		return formCompact
	case e.options.Columns && (e.result.count >= minBatchRows || !wholeDataRows):
		return formColumns
	}
	return formZstd
}

func (e *Encoder) suitsCompact(rows []byte) bool {
	if e.result.count > maxCompactRows || e.result.size > maxCompactSize {
		return false
	}
	for len(rows) > 0 {
		_, body, rest, _ := wire.Cut(rows)
		if !repeats.IsRow(body) {
			return false
		}
		e.result.long += repeats.LongBytes(body, maxCompactField)
		rows = rest
	}
	if e.options.ScopeAll {
		return e.result.long <= maxSharedLong
	}
	return e.result.long <= maxCompactLong
}

func (e *Encoder) formOfMessage(typ byte, message []byte, isWhole bool) form {
	switch {
	case isWhole && e.suitsTemplate(typ, message[wire.HeaderSize:]):
		return formCompact
	case e.options.mayCompress(typ):
		return formZstd
	}
	return formStored
}

func (e *Encoder) suitsTemplate(typ byte, body []byte) bool {
	o := e.options
	switch {
	case !o.Repeats, len(body) > repeats.MaxBody:
		return false
	case !o.FromClient && len(body) > repeats.MaxTemplate:
		return false
	case o.ScopeAll:
		return len(body) <= maxSharedValues || e.repeats.ValueSize(typ, body) <= maxSharedValues
	}
	return true
}
