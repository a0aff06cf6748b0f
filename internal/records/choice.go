package records

import (
	"bytes"
	"sort"

	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/repeats"
	"github.com/pgpress/pgpress/internal/replication"
	"github.com/pgpress/pgpress/internal/rows"
	"github.com/pgpress/pgpress/internal/wire"
)

// The compact form is several times as quick as columns, and for a few rows of
// short fields about as small. It finds no repeats from one long field to the next.
const (
	maxCompactRows = 12
	maxCompactSize = 4 << 10
	longField      = 64
	// maxLongBytes of long fields gain too little to be worth a batch.
	maxLongBytes = 1 << 10
	// A transaction's changes are often to several tables, and have their heads too.
	maxCompactChanges = 24
	// Under scope all, a message with more bytes of values shares history with earlier ones.
	maxSharedValues = 64
	// There fewer rows than this go through zstd, since they gain more from earlier results than from columns.
	minBatchRows = 4
)

// A form is how a stretch is written.
type form uint8

const (
	asStored form = iota
	asCompact
	asZstd
	asWAL
	asRows    // a batch of grids
	asScanned // a batch of what package rows has just scanned
)

var kindOfForm = [...]kind{asStored: stored, asCompact: compact, asZstd: zstd, asWAL: walSteps, asRows: batch, asScanned: batch}

// A span is the messages of a Segment that go into one record, as indexes of Starts.
type span struct {
	form       form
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

func (part span) of(s *wire.Segment) wire.Stretch {
	stretch := wire.Stretch{Bytes: s.Bytes[offset(s, part.first):offset(s, part.end)]}
	if part.first == head {
		stretch.Head, stretch.Continues = len(s.Head()), s.Continues
	}
	return stretch
}

// isWhole reports whether no message of a span is cut.
func (part span) isWhole(s *wire.Segment) bool {
	return part.first != head && (part.end < len(s.Starts) || s.Message(part.end-1).Last)
}

// A tally measures the rows of a set so far. Rows that come one at a time
// thus leave the compact form, as they would if they came together.
type tally struct{ rows, size, longBytes int }

// spanAt takes the messages that go together, up to the index limit, and chooses their form.
func (e *Encoder) spanAt(s *wire.Segment, first, limit int) span {
	o, part := e.options, span{first: first, end: first + 1}
	typ := s.Continues
	if first != head {
		typ = s.Bytes[s.Starts[first]]
	}
	if e.Memory == FixedCodeOnly && typ != wire.CopyData { // The compact form would take a row of COPY for replication.
		message := s.Message(first)
		e.rows.Miss(message)
		if typ == wire.DataRow && !o.FromClient && repeats.IsRow(message.Body) || typ != wire.DataRow && e.suitsTemplate(typ, message.Body) {
			part.form = asCompact
		}
		return part
	}
	if !o.rowTypes()[typ] {
		if o.ScopeAll {
			e.result = tally{} // No set ends.
		}
		message := s.Bytes[offset(s, first):offset(s, part.end)]
		isShortQuery := typ == wire.Query && part.isWhole(s) && e.isTooShortForRows(message)
		if o.splitsRequests() && rows.IsRequest[typ] && first >= e.scanned && !isShortQuery {
			if requests := e.spanOfRequests(s, first, limit); requests.form == asScanned {
				return requests
			}
		}
		part.form = e.formOfMessage(typ, message, part.isWhole(s))
		return part
	}
	content := e.history.Copy().Content
	if typ == wire.DataRow {
		content = history.Table
	}
	if content != history.Table && content != history.Changes && e.isReport(s, part) {
		part.form = asCompact
		return part
	}
	for part.end < limit && s.Bytes[s.Starts[part.end]] == typ {
		part.end++
	}
	e.result.rows += part.end - part.first
	part.form = e.formOfRows(s, part, content)
	return part
}

// isReport reports whether a message is a keepalive or a standby's reply.
func (e *Encoder) isReport(s *wire.Segment, message span) bool {
	if !e.options.Repeats || !message.isWhole(s) {
		return false
	}
	body := s.Message(message.first).Body
	return !replication.HasPayload(body) && replication.Parse(body).Head != ""
}

func (e *Encoder) formOfRows(s *wire.Segment, part span, content history.Content) form {
	o, stretch := e.options, part.of(s)
	wholeDataRows := part.isWhole(s) && stretch.Type() == wire.DataRow
	switch {
	case wholeDataRows && e.suitsCompact(stretch.Bytes):
		return asCompact
	case content == history.Changes && o.Repeats && part.isWhole(s) && e.result.rows <= maxCompactChanges:
		return asCompact
	case !o.Columns, o.ScopeAll && wholeDataRows && e.result.rows < minBatchRows:
		return asZstd
	case o.FromClient:
	case content == history.WAL, content == history.Files:
		return asWAL
	case content == history.Changes:
		e.rows.ScanChanges(stretch)
		return asScanned
	}
	return asRows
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
		return e.result.longBytes == 0 && e.result.rows < minBatchRows // Earlier results may well have had the same.
	}
	return e.result.longBytes <= maxLongBytes
}

// isTooShortForRows spares most queries a scan.
func (e *Encoder) isTooShortForRows(query []byte) bool {
	const shortestWithRows = 200
	return len(query) <= maxSharedValues || len(query) < shortestWithRows && !e.options.ScopeAll
}

// spanOfRequests scans the requests of one statement. Unless they are to be a batch, it notes
// where they end, and they go one by one.
func (e *Encoder) spanOfRequests(s *wire.Segment, first, limit int) span {
	stretch := span{first: first, end: limit}.of(s)
	scan := e.rows.ScanRequests(stretch, e.history.HasUsualDialect())
	end := offset(s, first) + scan.Size
	e.scanned = first + 1 + sort.Search(limit-first-1, func(i int) bool { return offset(s, first+1+i) >= end })
	if e.suitsColumns(scan, stretch.Bytes) {
		return span{asScanned, first, e.scanned}
	}
	e.rows.DropScan()
	return span{}
}

// suitsColumns takes a lone request too under scope all, where it gains from earlier ones. One
// that is mostly prose is left to zstd there, whose window is longer.
func (e *Encoder) suitsColumns(scan rows.Scan, scanned []byte) bool {
	if !e.options.ScopeAll {
		return scan.HasRows
	}
	start, end, all := e.rows.LongestValue()
	longest := scanned[start:end]
	isProse := len(longest) > 4*longField && 2*len(longest) > all && bytes.IndexByte([]byte("[{\x00\x01"), longest[0]) < 0
	return (scan.HasRows || all > maxSharedValues) && !isProse
}

func (e *Encoder) formOfMessage(typ byte, message []byte, isWhole bool) form {
	switch {
	case isWhole && e.suitsTemplate(typ, message[wire.HeaderSize:]):
		return asCompact
	case e.options.ScopeAll, !e.options.FromClient:
		return asZstd
	}
	return asStored
}

// suitsTemplate must not look at values, except under scope all: its answer
// decides what the table holds.
func (e *Encoder) suitsTemplate(typ byte, body []byte) bool {
	o := e.options
	switch {
	case !o.Repeats:
		return false
	case !o.FromClient && len(body) > repeats.MaxTemplate:
		return false
	case o.ScopeAll:
		return len(body) <= maxSharedValues || e.repeats.ValueSize(typ, body) <= maxSharedValues
	}
	return true
}
