package records

import (
	"errors"
	"io"
	"slices"

	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/repeats"
	"github.com/pgpress/pgpress/internal/rows"
)

var errTooLarge = corrupt("a record yields more than the limit of %d bytes", MaxSegment)

// A Decoder reads the payloads of one direction. It is not safe for concurrent
// use, and after an error it is good only for EndFrame and Shrink.
type Decoder struct {
	// Scratch is where the caller wants the next output. If it is large enough, a batch
	// is decoded there.
	Scratch []byte

	options Options
	text    *codec.Decoder
	lz4     codec.Decoder
	columns rows.Decoder
	repeats repeats.Decoder

	inFrame bool
	frames  int64
	out     pool.Buffer
}

// NewDecoder returns a Decoder that reads text with the given zstd decoder, and
// resets that decoder where a frame ends.
func NewDecoder(o Options, text *codec.Decoder) *Decoder {
	return &Decoder{options: o, text: text, repeats: repeats.Decoder{RowsOnly: !o.Repeats}}
}

// Next decodes the first record of a whole payload, or of the rest of one. plain
// has from 1 to MaxSegment bytes, or none for a notice. It may be a part of payload,
// and is valid until the next call of Next or Shrink.
func (d *Decoder) Next(payload []byte) (plain, rest []byte, err error) {
	r, rest, err := cutRecord(payload)
	if err != nil {
		return nil, nil, err
	}
	if r.drop >= dropHistory {
		d.EndFrame()
	}
	if r.drop == dropAll {
		d.repeats.Forget()
	}
	if IsNotice(payload) {
		return nil, nil, nil
	}
	plain, err = d.decode(r)
	switch {
	case err != nil:
		return nil, nil, err
	case len(plain) == 0:
		return nil, nil, corrupt("a record yields nothing")
	case len(plain) > MaxSegment:
		return nil, nil, errTooLarge
	}
	return plain, rest, nil
}

func (d *Decoder) decode(r record) ([]byte, error) {
	d.out.B = d.out.B[:0]
	switch r.form {
	case formCompact:
		err := d.repeats.Decode(&d.out, r.content, MaxSegment)
		return d.out.B, err
	case formZstd:
		return d.decodeZstd(r.content)
	case formLZ4:
		return d.decodeLZ4(r.content)
	case formColumns:
		return d.decodeBatch(r.content)
	}
	return r.content, nil
}

func (d *Decoder) decodeZstd(blocks []byte) ([]byte, error) {
	d.enterFrame()
	for {
		plain, n, err := d.text.Decode(blocks)
		blocks = blocks[n:]
		switch {
		case errors.Is(err, io.EOF):
			return nil, corrupt("a zstd frame has a last block")
		case err != nil:
			return nil, err
		case len(d.out.B)+len(plain) > MaxSegment:
			return nil, errTooLarge
		case len(plain) > 0:
			d.out.Append(plain)
		case d.text.InBlock():
			return nil, corrupt("a record ends inside a zstd block")
		default:
			return d.out.B, nil
		}
	}
}

func (d *Decoder) decodeBatch(batch []byte) ([]byte, error) {
	if !d.options.Columns {
		return nil, corrupt("a batch was sent, but columns were not agreed")
	}
	d.enterFrame()
	if len(d.Scratch) >= rows.FullBatch {
		return d.columns.Decode(slices.Clip(d.Scratch)[:0], batch)
	}
	d.out.Grow(MaxSegment)
	return d.columns.Decode(d.out.B, batch)
}

func (d *Decoder) enterFrame() {
	if !d.inFrame {
		d.inFrame = true
		d.frames++
	}
}

// Frames returns how many frames have begun.
func (d *Decoder) Frames() int64 { return d.frames }

// InFrame reports whether the Decoder holds a history of values, and the memory
// that goes with it.
func (d *Decoder) InFrame() bool { return d.inFrame }

// EndFrame drops the history of values, at a boundary where the sender calls
// [Encoder.EndFrame], or when the connection closes.
func (d *Decoder) EndFrame() {
	if d.inFrame {
		d.text.Reset()
		d.columns.Reset()
		d.inFrame = false
	}
}

// Shrink gives back the memory that the last output was borrowed in.
func (d *Decoder) Shrink() { d.out.Release() }
