package records

import (
	"fmt"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/repeats"
	"github.com/pgpress/pgpress/internal/rows"
	"github.com/pgpress/pgpress/internal/wire"
)

// An Encoder writes the payloads of one direction. It must see all of that direction's messages,
// in order: those that are wrapped in Append, and the others in Pass. It is not safe for concurrent use.
type Encoder struct {
	// Effort and MaxWindow apply from the next set.
	Effort    columns.Effort
	MaxWindow int
	// Frames counts the times that the Encoder has begun to keep state. The caller may reset it.
	Frames int

	options Options
	history *history.History
	rows    rows.Encoder
	repeats repeats.Encoder
	zstd    codec.Encoder
	unsent  [3]byte // room for the end of a zstd frame

	holdsState bool
	untold     drop  // what was dropped here, and not yet at the receiver
	result     tally // the rows of the set so far
}

// NewEncoder returns an Encoder that ends its sets where h says.
func NewEncoder(o Options, h *history.History) *Encoder {
	return &Encoder{
		options: o,
		history: h,
		repeats: repeats.Encoder{FromClient: o.FromClient},
		untold:  dropAll, // Behind a pooler, the peer may have a table from another connection.
	}
}

// Append appends one payload that decodes to s.Bytes, which holds at most MaxSegment bytes, and
// then ends some history. It appends nothing if there is nothing to say. s.Starts is changed during
// the call, and restored.
func (e *Encoder) Append(dst []byte, s wire.Segment, then history.End) ([]byte, error) {
	if len(s.Bytes) > MaxSegment {
		return dst, fmt.Errorf("a segment of %d bytes is above the limit of %d", len(s.Bytes), MaxSegment)
	}
	p := payload{bytes: dst, start: len(dst)}
	if len(s.Bytes) > 0 {
		e.end(e.history.BeforeSegment())
		if err := e.appendSegment(&p, &s); err != nil {
			return dst, err
		}
	}
	if len(p.bytes)-p.start > maxRecords {
		e.end(history.All) // The receiver will not see what these records added to our state.
		p.bytes = p.bytes[:p.start]
		e.begin(&p, stored)
		p.bytes = append(p.bytes, s.Bytes...)
	}
	e.end(then)
	if then == history.All && e.options.Repeats && !e.options.FromClient {
		// The client must end its own history before its next request. The next record tells
		// again, since a pooler may give that to another client.
		p.begin(notice, dropAll)
	}
	if p.isEmpty() {
		return dst, nil
	}
	return p.seal(s.Bytes), nil
}

// appendSegment writes a record for each stretch of messages that take one kind. Only
// a kind that keeps no state reaches across the end of a set.
func (e *Encoder) appendSegment(p *payload, s *wire.Segment) error {
	at := 0
	if len(s.Head()) > 0 {
		at = head
	}
	pending := stretch{first: at, end: at}
	for told := at; at < len(s.Starts); {
		setEnd, ends := e.nextEnd(s, told)
		for at < setEnd {
			next := e.stretchAt(s, at, setEnd)
			at = next.end
			if next.kind == pending.kind && next.kind != batch {
				pending.end = at
				continue
			}
			if err := e.appendRecord(p, s, pending); err != nil {
				return err
			}
			pending = next
		}
		if ends != history.Nothing && pending.kind.keepsState() {
			if err := e.appendRecord(p, s, pending); err != nil {
				return err
			}
			pending = stretch{first: at, end: at}
		}
		e.end(ends)
		told = setEnd + 1
	}
	return e.appendRecord(p, s, pending)
}

// nextEnd shows history the messages from an index on, up to the first before which something ends.
func (e *Encoder) nextEnd(s *wire.Segment, from int) (index int, ends history.End) {
	if e.options.ScopeAll {
		return len(s.Starts), history.Nothing
	}
	var previous byte
	for i := max(from, 0); i < len(s.Starts); i++ {
		typ := s.Bytes[s.Starts[i]]
		if typ == wire.DataRow && previous == typ && !e.options.FromClient {
			continue
		}
		previous = typ
		if ends := e.history.Sending(s.Message(i)); ends != history.Nothing {
			return i, ends
		}
	}
	return len(s.Starts), history.Nothing
}

func (e *Encoder) appendRecord(p *payload, s *wire.Segment, part stretch) (err error) {
	if part.first == part.end {
		return nil
	}
	e.begin(p, part.kind)
	if part.kind == batch {
		return e.appendBatch(p, s, part)
	}
	e.describe(s, part)
	switch plain := part.bytes(s); part.kind {
	case compact:
		e.repeats.Effort = e.Effort
		p.bytes = e.repeats.Append(p.bytes, plain)
	case zstd:
		e.zstd.Method = compress.Method{Algorithm: compress.Zstd, Level: e.Effort.Level}
		e.zstd.MaxWindow = min(Window, e.MaxWindow)
		p.bytes, err = e.zstd.Append(p.bytes, plain)
	default:
		p.bytes = append(p.bytes, plain...)
	}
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

// describe tells the rows about the results that begin in a stretch.
func (e *Encoder) describe(s *wire.Segment, part stretch) {
	if !e.options.Columns || e.options.FromClient {
		return
	}
	for _, start := range part.starts(s) {
		typ, body, _, ok := wire.Cut(s.Bytes[start:])
		if ok && (typ == wire.RowDescription || typ == wire.CopyOutResponse) {
			e.rows.Describe(typ, body)
		}
	}
}

func (e *Encoder) appendBatch(p *payload, s *wire.Segment, part stretch) (err error) {
	messages := wire.Segment{Bytes: part.bytes(s), Starts: part.starts(s), Continues: s.Continues}
	if start := offset(s, part.first); start > 0 {
		shift(messages.Starts, -start)
		defer shift(messages.Starts, start)
	}
	p.bytes, err = e.rows.Append(p.bytes, e.Effort, messages)
	return err
}

func shift(offsets []int32, by int) {
	for i := range offsets {
		offsets[i] += int32(by)
	}
}

// Pass follows a message that goes plain, or a piece of one.
func (e *Encoder) Pass(piece wire.Piece) {
	if !piece.First || e.options.ScopeAll {
		return
	}
	e.end(e.history.Sending(piece))
	if history.Exchange.IsBoundary(e.options.direction(), piece.Type) {
		e.Release() // The receiver does so too.
	}
}

// end ends some history. The next record tells the receiver, at no cost in bytes.
func (e *Encoder) end(what history.End) {
	if what == history.Nothing {
		return
	}
	e.Release()
	if what == history.All {
		e.repeats.Forget()
		e.untold = dropAll
	}
}

// HoldsState reports whether the Encoder holds a history of values, and the memory for it.
func (e *Encoder) HoldsState() bool { return e.holdsState }

// Release gives that memory back, at any place, even inside a message.
func (e *Encoder) Release() {
	e.result = tally{}
	e.rows.Reset()
	if e.holdsState {
		e.zstd.End(e.unsent[:0]) // The receiver needs no last block.
		e.holdsState = false
		e.untold = max(e.untold, dropSet)
	}
}
