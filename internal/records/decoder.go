package records

import (
	"errors"
	"slices"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/repeats"
	"github.com/pgpress/pgpress/internal/rows"
	"github.com/pgpress/pgpress/internal/wal"
)

var (
	errTooLarge = corrupt("the records yield more than the limit of %d bytes", MaxSegment)
	errMismatch = corrupt("the CRC-32C does not match the decoded bytes")
)

// A Decoder reads the payloads of one direction. It is not safe for concurrent
// use, and after an error it is good only for Release and Shrink.
type Decoder struct {
	// Frames counts the times that the Decoder has begun to keep state. The caller may reset it.
	Frames int

	options Options
	history *history.History
	rows    rows.Decoder
	repeats repeats.Decoder
	zstd    codec.Decoder
	wal     *wal.Joiner // nil until there is WAL

	holdsState bool
	out        pool.Buffer
}

// NewDecoder returns a Decoder that passes notices on to h.
func NewDecoder(o Options, h *history.History) *Decoder {
	return &Decoder{
		options: o,
		history: h,
		repeats: repeats.Decoder{RowsOnly: !o.Repeats},
		zstd:    codec.Decoder{Algorithm: compress.Zstd, MaxWindow: Window},
	}
}

// Decode returns the plain bytes of a whole payload, once they have passed its check. They are at
// most MaxSegment, and valid until the next call of Decode or Shrink. They lie in scratch if that saves
// the caller a copy.
func (d *Decoder) Decode(payload, scratch []byte) ([]byte, error) {
	d.out.B = d.out.B[:0]
	for {
		r, rest, err := cutRecord(payload)
		if err != nil {
			return nil, err
		}
		plain, err := d.decode(r, scratch)
		switch {
		case errors.Is(err, codec.ErrTooLarge), len(plain) > MaxSegment:
			return nil, errTooLarge
		case err != nil:
			return nil, err
		case r.extent == counted:
			payload = rest
			continue
		}
		if err := verify(rest, plain); err != nil {
			return nil, err
		}
		if r.kind == notice && r.drop == dropAll {
			d.history.ReceivedNotice()
		}
		return plain, nil
	}
}

// decode returns all that the payload has yielded, up to the end of a record.
func (d *Decoder) decode(r record, scratch []byte) (plain []byte, err error) {
	if r.drop >= dropSet {
		d.Release()
	}
	if r.drop == dropAll {
		d.repeats.Forget()
		d.rows.Forget()
	}
	if r.kind.keepsState() && !d.holdsState {
		d.holdsState = true
		d.Frames++
	}
	before := len(d.out.B)
	switch r.kind {
	case stored:
		d.out.Append(r.content)
	case compact:
		err = d.repeats.Decode(&d.out, r.content, MaxSegment)
	case zstd:
		err = d.zstd.Drain(r.content, MaxSegment-before, d.out.Append)
	case walSteps:
		err = d.decodeWAL(r.content)
	case batch:
		if !d.options.Columns {
			return nil, corrupt("a batch was sent, but columns were not agreed")
		}
		if before == 0 && r.extent != counted && len(scratch) >= MaxSegment {
			return d.rows.Decode(slices.Clip(scratch)[:0], r.content)
		}
		d.out.Grow(MaxSegment - before)
		d.out.B, err = d.rows.Decode(d.out.B, r.content)
	case notice:
		if len(r.content) > 0 || r.extent == counted {
			return nil, corrupt("a notice has content, or is not the last record")
		}
		return d.out.B, nil
	case signal:
		return nil, corrupt("a signal fails its check, or is not alone")
	default:
		return nil, corrupt("a record is of the unknown kind %d", r.kind)
	}
	if err == nil && len(d.out.B) == before {
		err = corrupt("a record yields nothing")
	}
	return d.out.B, err
}

func (d *Decoder) decodeWAL(content []byte) error {
	var description pool.Buffer
	defer description.Release()
	description.Grow(MaxSegment)
	err := d.zstd.Drain(content, wal.MaxDescription(MaxSegment), description.Append)
	if err != nil {
		return err
	}
	if d.wal == nil {
		d.wal = new(wal.Joiner)
	}
	room := MaxSegment - len(d.out.B)
	d.out.Grow(room)
	d.out.B, err = d.wal.Join(d.out.B, description.B, room)
	return err
}

// HoldsState reports whether the Decoder holds a history of values, and the memory for it.
func (d *Decoder) HoldsState() bool { return d.holdsState }

// Release drops that history, at a plain boundary or when the connection closes.
func (d *Decoder) Release() {
	if d.holdsState {
		d.zstd.Reset()
		d.rows.Release()
		d.wal = nil
		d.holdsState = false
	}
}

// Shrink gives back the memory that the last output was borrowed in.
func (d *Decoder) Shrink() { d.out.Release() }
