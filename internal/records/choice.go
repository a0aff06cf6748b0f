package records

import (
	"github.com/pgpress/pgpress/internal/repeats"
	"github.com/pgpress/pgpress/internal/wire"
)

// The compact form is several times as quick as columns, and for a few rows of
// short fields about as small. It cannot find repeats inside long fields.
const (
	maxCompactRows = 12
	maxCompactSize = 4 << 10
	longField      = 64
	// maxLongBytes of long fields gain too little to be worth a batch.
	maxLongBytes = 1 << 10
	// Under scope all, a message with more bytes of values goes through zstd.
	maxSharedValues = 64
	// So do fewer rows than this, which gain more from earlier results than from columns.
	minBatchRows = 4
)

// A stretch is the messages of a Segment that go into one record, as indexes
// of Starts.
type stretch struct {
	kind       kind
	first, end int
}

// head is the index of the bytes that continue an earlier message.
const head = -1

// offset returns where a message begins, or else the nearest end of the Segment.
func offset(s *wire.Segment, index int) int {
	switch index {
	case head:
		return 0
	case len(s.Starts):
		return len(s.Bytes)
	}
	return int(s.Starts[index])
}

func (part stretch) bytes(s *wire.Segment) []byte {
	return s.Bytes[offset(s, part.first):offset(s, part.end)]
}

func (part stretch) starts(s *wire.Segment) []int32 { return s.Starts[max(part.first, 0):part.end] }

// isWhole reports whether no message of a stretch is cut.
func (part stretch) isWhole(s *wire.Segment) bool {
	if part.first == head {
		return false
	}
	if part.end < len(s.Starts) {
		return true
	}
	_, _, _, ok := wire.Cut(s.Bytes[s.Starts[part.end-1]:])
	return ok
}

// A tally measures the rows of a set so far. Rows that come one at a time
// thus leave the compact form, as they would if they came together.
type tally struct{ rows, size, longBytes int }

// stretchAt takes a run of rows of one type, or else one message, and chooses
// its kind. The run ends before the index limit.
func (e *Encoder) stretchAt(s *wire.Segment, first, limit int) stretch {
	part := stretch{first: first, end: first + 1}
	typ := s.Continues
	if first != head {
		typ = s.Bytes[s.Starts[first]]
	}
	if !e.options.rowTypes()[typ] {
		if e.options.ScopeAll {
			e.result = tally{} // No set ends.
		}
		part.kind = e.kindOfMessage(typ, part.bytes(s), part.isWhole(s))
		return part
	}
	for part.end < limit && s.Bytes[s.Starts[part.end]] == typ {
		part.end++
	}
	e.result.rows += part.end - part.first
	part.kind = e.kindOfRows(typ, part.bytes(s), part.isWhole(s))
	return part
}

func (e *Encoder) kindOfRows(typ byte, rows []byte, isWhole bool) kind {
	wholeDataRows := isWhole && typ == wire.DataRow
	switch {
	case wholeDataRows && e.suitsCompact(rows):
		return compact
	case !e.options.Columns, e.options.ScopeAll && wholeDataRows && e.result.rows < minBatchRows:
		return zstd
	}
	return batch
}

func (e *Encoder) suitsCompact(rows []byte) bool {
	o := e.options
	e.result.size += len(rows)
	if e.result.rows > maxCompactRows || e.result.size > maxCompactSize || o.ScopeAll && !o.Repeats {
		return false
	}
	for len(rows) > 0 {
		_, body, rest, _ := wire.Cut(rows)
		if !repeats.IsRow(body) {
			return false
		}
		e.result.longBytes += repeats.LongBytes(body, longField)
		rows = rest
	}
	if o.ScopeAll {
		return e.result.longBytes == 0 // the open frame may well hold the same text
	}
	return e.result.longBytes <= maxLongBytes
}

func (e *Encoder) kindOfMessage(typ byte, message []byte, isWhole bool) kind {
	switch {
	case isWhole && e.suitsTemplate(typ, message[wire.HeaderSize:]):
		return compact
	case e.options.mayCompress(typ):
		return zstd
	}
	return stored
}

// suitsTemplate must not look at values, except under scope all: its answer
// decides what the table holds.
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
