package records

import (
	"fmt"

	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/repeats"
	"github.com/pgpress/pgpress/internal/rows"
	"github.com/pgpress/pgpress/internal/wire"
)

const (
	minSegment  = 33 << 10 // holds any message that must not be cut
	zstdSegment = 64 << 10
	lz4Segment  = 127 << 10 // with LZ4's worst case, it fits a buffer of 128 KiB
)

// An Encoder writes the payloads of one direction. It is not safe for
// concurrent use.
type Encoder struct {
	// Hurry sends rows through LZ4, which is several times as fast and saves far less.
	Hurry bool

	options Options
	text    *codec.Encoder
	lz4     codec.Encoder
	columns rows.Encoder
	repeats repeats.Encoder
	unsent  [3]byte // room for the end of a zstd frame

	inFrame bool
	untold  drop  // what was dropped here, and not yet at the receiver
	result  tally // the rows since the last message of another type
}

// NewEncoder returns an Encoder that sends text through the given zstd encoder,
// and ends that encoder's frames.
func NewEncoder(o Options, text *codec.Encoder) *Encoder {
	return &Encoder{
		options: o,
		text:    text,
		repeats: repeats.Encoder{FromClient: o.FromClient, KeepStatementNames: o.ScopeAll},
	}
}

// Append appends one payload that decodes to s.Bytes, which holds from 1 to
// MaxSegment bytes. s.Starts is changed during the call, and restored.
func (e *Encoder) Append(dst []byte, s wire.Segment) ([]byte, error) {
	if len(s.Bytes) == 0 || len(s.Bytes) > MaxSegment {
		return dst, fmt.Errorf("a segment of %d bytes is not within 1 to %d", len(s.Bytes), MaxSegment)
	}
	payload, err := e.appendRecords(dst, &s)
	if err != nil {
		return dst, err
	}
	if len(payload)-len(dst) > MaxPayload {
		// The receiver will not see what these records added to our state.
		e.Forget()
		return e.appendRecord(dst, &s, stretch{formStored, head, len(s.Starts)})
	}
	return payload, nil
}

func (e *Encoder) appendRecords(dst []byte, s *wire.Segment) ([]byte, error) {
	first := 0
	if len(s.Head()) > 0 {
		first = head
	}
	current := e.stretchAt(s, first)
	for current.end < len(s.Starts) {
		next := e.stretchAt(s, current.end)
		if next.form == current.form && next.form != formColumns {
			current.end = next.end
			continue
		}
		header := len(dst)
		var err error
		dst, err = e.appendRecord(dst, s, current)
		if err != nil {
			return dst, err
		}
		dst = insertLength(dst, header)
		current = next
	}
	return e.appendRecord(dst, s, current)
}

func (e *Encoder) appendRecord(dst []byte, s *wire.Segment, part stretch) ([]byte, error) {
	compresses := part.form == formZstd || part.form == formColumns
	if !compresses && e.options.FromClient && !e.options.ScopeAll {
		e.Release() // a COPY that failed may never send CopyDone
	}
	dst = appendHeader(dst, part.form, e.untold)
	e.untold = dropNothing
	e.inFrame = e.inFrame || compresses

	if part.form == formColumns {
		return e.appendBatch(dst, s, part)
	}
	e.describe(s, part)
	plain := part.bytes(s)
	switch part.form {
	case formCompact:
		return e.repeats.Append(dst, plain), nil
	case formZstd:
		return e.text.Append(dst, plain)
	case formLZ4:
		return e.appendLZ4(dst, plain)
	}
	return append(dst, plain...), nil
}

// describe tells the columns about the results that begin in a stretch.
func (e *Encoder) describe(s *wire.Segment, part stretch) {
	if !e.options.Columns || e.options.FromClient {
		return
	}
	for _, start := range part.starts(s) {
		typ, body, _, ok := wire.Cut(s.Bytes[start:])
		if ok && (typ == wire.RowDescription || typ == wire.CopyOutResponse) {
			e.columns.Describe(typ, body)
		}
	}
}

func (e *Encoder) appendBatch(dst []byte, s *wire.Segment, part stretch) ([]byte, error) {
	batch := wire.Segment{Bytes: part.bytes(s), Starts: part.starts(s), Continues: s.Continues}
	if start := offset(s, part.first); start > 0 {
		shift(batch.Starts, -start)
		defer shift(batch.Starts, start)
	}
	return e.columns.Append(dst, columns.Effort{Level: e.text.Method.Level}, batch)
}

func shift(offsets []int32, by int) {
	for i := range offsets {
		offsets[i] += int32(by)
	}
}

// SegmentSize returns how many plain bytes the caller should collect for the
// next Append, if it can do so without waiting.
func (e *Encoder) SegmentSize() int {
	if e.Hurry {
		return lz4Segment
	}
	if !e.options.Columns {
		return zstdSegment
	}
	return max(minSegment, e.columns.BatchSize())
}

// InFrame reports whether the Encoder holds a history of values, and the memory
// that goes with it.
func (e *Encoder) InFrame() bool { return e.inFrame }

// EndFrame drops the history of values at a boundary where the receiver calls
// [Decoder.EndFrame]. Call it at each such boundary: outside a frame it is cheap.
func (e *Encoder) EndFrame() {
	e.Release()
	if e.untold == dropHistory {
		e.untold = dropNothing
	}
}

// Release drops the history of values at any place, even inside a message. The
// next payload tells the receiver, at no cost in bytes.
func (e *Encoder) Release() {
	e.result = tally{}
	e.columns.Reset()
	if e.inFrame {
		e.text.End(e.unsent[:0]) // the receiver needs no last block
		e.inFrame = false
		e.untold = max(e.untold, dropHistory)
	}
}

// Forget is Release, and also empties the table of templates.
func (e *Encoder) Forget() {
	e.Release()
	e.repeats.Forget()
	e.untold = dropAll
}
