package records

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/repeats"
	"github.com/pgpress/pgpress/internal/rows"
	"github.com/pgpress/pgpress/internal/wal"
	"github.com/pgpress/pgpress/internal/wire"
)

// An Encoder writes the payloads of one direction. It must see all of that direction's messages,
// in order: those that are wrapped in Append, and the others in Pass. It is not safe for concurrent use.
type Encoder struct {
	// Effort and MaxWindow apply from the next set.
	Effort    columns.Effort
	MaxWindow int
	// Memory applies from the next segment.
	Memory Memory
	// Frames counts the times that the Encoder has begun to keep state. The caller may reset it.
	Frames int

	options Options
	history *history.History
	rows    rows.Encoder
	repeats repeats.Encoder
	zstd    codec.Encoder
	wal     *wal.Splitter // nil until there is WAL
	unsent  [3]byte       // room for the end of a zstd frame

	holdsState bool
	untold     drop  // what was dropped here, and not yet at the receiver
	result     tally // the rows of the set so far
	scanned    int   // the index in the segment up to which requests have been scanned
}

// A Memory is what an Encoder may use.
type Memory uint8

// The choices.
const (
	KeepState Memory = iota // for as long as a set lasts
	Borrow                  // for one segment
	// FixedCodeOnly borrows none, except for CopyData. The segment must have whole messages that fit the compact form.
	FixedCodeOnly
)

// NewEncoder returns an Encoder that ends its sets where h says.
func NewEncoder(o Options, h *history.History) *Encoder {
	return &Encoder{
		options: o,
		history: h,
		repeats: repeats.Encoder{FromClient: o.FromClient},
		rows:    rows.Encoder{ScopeAll: o.ScopeAll},
		untold:  dropAll, // Behind a pooler, the peer may have a table from another connection.
	}
}

// Append appends one payload that decodes to s.Bytes, which holds at most MaxSegment bytes, and
// then ends some history. It appends nothing if there is nothing to say.
func (e *Encoder) Append(dst []byte, s wire.Segment, then history.End) (_ []byte, err error) {
	if len(s.Bytes) > MaxSegment {
		return dst, fmt.Errorf("a segment of %d bytes is above the limit of %d", len(s.Bytes), MaxSegment)
	}
	p := payload{bytes: dst, start: len(dst)}
	if len(s.Bytes) > 0 {
		e.end(e.history.BeforeSegment())
		e.rows.Effort, e.repeats.Effort, e.scanned = e.Effort, e.Effort, head
		e.repeats.FixedCodeOnly = e.Memory == FixedCodeOnly
		if err = e.appendSegment(&p, &s); err != nil && !errors.Is(err, errUnfit) {
			return dst, err
		}
	}
	if err != nil || len(p.bytes)-p.start > maxRecords {
		e.end(history.All) // The receiver will not see what these records added to our state.
		p.bytes = p.bytes[:p.start]
		e.begin(&p, stored)
		p.bytes = append(p.bytes, s.Bytes...)
	}
	if !s.Unfinished && !e.options.ScopeAll {
		e.end(e.history.AfterMessage())
	}
	e.end(then)
	if e.Memory != KeepState {
		e.Release()
	}
	switch {
	case then == history.All && e.options.Repeats && !e.options.FromClient:
		// The client must end its own history before its next request. The next record tells
		// again, since a pooler may give that to another client.
		p.begin(notice, dropAll)
	case e.untold == dropSet && then == history.Nothing && !p.isEmpty():
		e.begin(&p, notice) // The receiver may not read the next wrapper for long.
	}
	if p.isEmpty() {
		return dst, nil
	}
	return p.seal(s.Bytes), nil
}

// errUnfit says that a batch would have been beyond a limit.
var errUnfit = errors.New("a batch is unfit")

// appendSegment writes a record for each span of messages that take one form. Only
// a kind that keeps no state reaches across the end of a set.
func (e *Encoder) appendSegment(p *payload, s *wire.Segment) (err error) {
	at := 0
	if len(s.Head()) > 0 {
		at = head
	}
	pending := span{first: at, end: at}
	flush := func() {
		if pending.first < pending.end {
			err = cmp.Or(err, e.appendRecord(p, s, pending))
		}
		pending = span{first: at, end: at}
	}
	for told := at; at < len(s.Starts); {
		setEnd, ends := e.nextEnd(s, told)
		for at < setEnd {
			next := e.spanAt(s, at, setEnd)
			if next.form != pending.form {
				flush()
			}
			at = next.end
			if pending.form, pending.end = next.form, at; kindOfForm[next.form] == batch {
				flush()
			}
		}
		if ends != history.Nothing && kindOfForm[pending.form].keepsState() {
			flush()
		}
		e.end(ends)
		told = setEnd + 1
	}
	flush()
	return err
}

// nextEnd shows history the messages from an index on, up to the first before which something ends.
func (e *Encoder) nextEnd(s *wire.Segment, from int) (index int, ends history.End) {
	for i := max(from, 0); i < len(s.Starts); i = e.nextForHistory(s, i) {
		if ends := e.sending(s.Message(i)); ends != history.Nothing {
			return i, ends
		}
	}
	return len(s.Starts), history.Nothing
}

// nextForHistory returns the index after a message, or after a run of rows: history learns all from the first.
func (e *Encoder) nextForHistory(s *wire.Segment, i int) int {
	isRow := s.Bytes[s.Starts[i]] == wire.DataRow && !e.options.FromClient
	for i++; isRow && i < len(s.Starts) && s.Bytes[s.Starts[i]] == wire.DataRow; {
		i++
	}
	return i
}

// sending returns what ends before a message. Under scope all no set ends, but what was learned
// of one table's columns is no use for another's.
func (e *Encoder) sending(message wire.Piece) history.End {
	ends := e.history.Sending(message)
	if !e.options.ScopeAll {
		return ends
	}
	switch typ := e.options.direction().ServerType(message.Type); typ {
	case wire.RowDescription:
		e.rows.Describe(message.Body)
	case wire.CopyOutResponse, wire.CopyDone:
		return newTable
	}
	return history.Nothing
}

// newTable is less than the end of a set: only package rows starts afresh, and it tells its reader so.
const newTable = history.All + 1

func (e *Encoder) appendRecord(p *payload, s *wire.Segment, part span) (err error) {
	e.begin(p, kindOfForm[part.form])
	fits := true
	switch stretch := part.of(s); part.form {
	case asStored:
		p.bytes = append(p.bytes, stretch.Bytes...)
	case asCompact:
		p.bytes = e.repeats.Append(p.bytes, stretch.Bytes)
	case asZstd:
		return e.appendZstd(p, stretch.Bytes)
	case asWAL:
		if e.wal == nil {
			e.wal = new(wal.Splitter)
		}
		e.wal.Split(stretch, func(piece []byte) { err = cmp.Or(err, e.appendZstd(p, piece)) })
	case asRows:
		c := e.history.Copy()
		p.bytes, fits = e.rows.AppendRows(p.bytes, stretch, rows.Copy{Statement: c.Statement, Columns: c.Columns})
	case asScanned:
		p.bytes, fits = e.rows.AppendScanned(p.bytes, stretch.Bytes)
	}
	if !fits {
		return errUnfit
	}
	return err
}

func (e *Encoder) appendZstd(p *payload, plain []byte) (err error) {
	e.zstd.Method = compress.Method{Algorithm: compress.Zstd, Level: e.Effort.Level}
	if e.options.ScopeAll && e.options.FromClient && e.Effort == (columns.Effort{}) {
		e.zstd.Method.Level = 5 // Requests are few, and this level finds more of their repeats.
	}
	e.zstd.MaxWindow = min(Window, e.MaxWindow)
	p.bytes, err = e.zstd.Append(p.bytes, plain)
	return err
}

func (e *Encoder) begin(p *payload, k kind) {
	p.begin(k, e.untold)
	e.untold = dropNothing
	if k.keepsState() && !e.holdsState {
		e.holdsState = true
		e.Frames++
	}
}

// Pass follows a message that goes plain, or a piece of one.
func (e *Encoder) Pass(piece wire.Piece) {
	if !piece.First {
		return
	}
	e.end(e.sending(piece))
	e.rows.Miss(piece)
	if !e.options.ScopeAll && history.Exchange.IsBoundary(e.options.direction(), piece.Type) {
		e.Release() // The receiver does so too.
	}
}

// PassSegment is Pass for each message of a segment.
func (e *Encoder) PassSegment(s *wire.Segment) {
	for i := 0; i < len(s.Starts); i = e.nextForHistory(s, i) {
		e.Pass(s.Message(i))
	}
}

// end ends some history. The next record tells the receiver, at no cost in bytes.
func (e *Encoder) end(what history.End) {
	if what == history.Nothing {
		return
	}
	e.rows.EndSet()
	if what == newTable {
		return
	}
	e.result = tally{}
	e.Release()
	if what == history.All {
		e.repeats.Forget()
		e.rows.Forget()
		e.untold = dropAll
	}
}

// HoldsState reports whether the Encoder holds a history of values, and the memory for it.
func (e *Encoder) HoldsState() bool { return e.holdsState }

// Release gives that memory back, at any place, even inside a message.
func (e *Encoder) Release() {
	if e.holdsState {
		e.rows.Release()
		if e.wal != nil {
			e.wal.Reset()
		}
		e.zstd.End(e.unsent[:0]) // The receiver needs no last block.
		e.holdsState = false
		e.untold = max(e.untold, dropSet)
	}
}
