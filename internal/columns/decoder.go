package columns

import (
	"errors"
	"io"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/wire"
)

// A Decoder reads what an Encoder wrote, from input that is cut anywhere. It
// holds memory only while a frame is open, and is not safe for concurrent use.
type Decoder struct {
	z      *compress.Decoder
	unread []byte // of z's last output

	header [wire.HeaderSize]byte
	have   int     // bytes of an unfinished header
	left   int     // bytes of the current body
	reader *reader // borrowed while a batch is collected or its rows are in use

	// A restart ends z's frame but not ours. There is at most one in a frame.
	restarting, restarted bool
}

// NewDecoder returns a Decoder that decompresses with z. The caller may still
// set z's fields, but must leave its methods to the Decoder.
func NewDecoder(z *compress.Decoder) *Decoder { return &Decoder{z: z} }

// Decode consumes n bytes of src and returns at most 128 KiB of output, which
// is valid until the next call. Call it with the rest of src, even if that is
// empty, until it returns no output and no error: then all of src is consumed.
// At the end of each frame it returns io.EOF and no output, and may be called
// again for the next frame. After any other error, call Reset.
func (d *Decoder) Decode(src []byte) (plain []byte, n int, err error) {
	for {
		for len(d.unread) > 0 {
			if plain, err = d.step(); len(plain) > 0 || err != nil {
				return plain, n, err
			}
		}
		block, used, err := d.z.Decode(src[n:])
		d.unread, n = block, n+used
		if d.restarting && errors.Is(err, io.EOF) {
			d.restarting = false
		} else if len(block) == 0 {
			return nil, n, d.pause(err)
		}
	}
}

// pause is called when z has no more output, with its reason.
func (d *Decoder) pause(err error) error {
	switch ended := errors.Is(err, io.EOF); {
	case ended && d.HoldsInput():
		return corrupt("the frame ends inside a header or a batch")
	case ended:
		d.Reset()
	case !d.inBatch():
		d.releaseReader()
	}
	return err
}

// step consumes some of what is unread.
func (d *Decoder) step() ([]byte, error) {
	if d.restarting {
		return nil, corrupt("the zstd frame goes on after a restart")
	}
	if d.left > 0 {
		return d.readBody()
	}
	if d.have == 0 {
		if n, _ := wire.Span(d.unread, ordinaryTypes); n > 0 {
			return d.take(n), nil
		}
	}
	d.have += copy(d.header[d.have:], d.take(wire.HeaderSize-d.have))
	if d.have < wire.HeaderSize {
		return nil, nil
	}
	d.have = 0
	return d.beginBody()
}

func (d *Decoder) beginBody() (plain []byte, err error) {
	d.left, err = wire.BodySize(d.header[:])
	switch typ := d.header[0]; {
	case err != nil:
		return nil, corrupt("a %w", err)
	case ordinaryTypes[typ]:
		return d.header[:], nil
	case typ == typeBatch:
		return nil, d.beginBatch()
	case d.left > 0:
		return nil, nil
	case d.restarted:
		return nil, corrupt("a frame has a second restart")
	}
	d.restarting, d.restarted = true, true
	return nil, nil
}

func (d *Decoder) beginBatch() error {
	if d.left == 0 || d.left > maxBatch {
		return corrupt("a batch has %d bytes, and must have 1 to %d", d.left, maxBatch)
	}
	if d.reader == nil {
		d.reader = borrowReader()
	}
	d.reader.body = d.reader.body[:0]
	return nil
}

func (d *Decoder) readBody() ([]byte, error) {
	p := d.take(d.left)
	if d.left -= len(p); d.header[0] != typeBatch {
		return p, nil
	}
	r := d.reader
	if r.body = append(r.body, p...); d.left > 0 {
		return nil, nil
	}
	return r.expand(r.body)
}

func (d *Decoder) take(most int) (p []byte) {
	n := min(most, len(d.unread))
	p, d.unread = d.unread[:n], d.unread[n:]
	return p
}

func (d *Decoder) inBatch() bool { return d.left > 0 && d.header[0] == typeBatch }

// HoldsInput reports whether a part of a header or a batch has been decompressed
// and not yet returned.
func (d *Decoder) HoldsInput() bool { return d.have > 0 || d.inBatch() }

// InFrame reports whether a frame has begun and not ended.
func (d *Decoder) InFrame() bool { return d.z.InFrame() || d.restarted }

// InBlock reports whether the input so far ends inside a block, a header or a
// batch, so that a stream which ended here would have been cut short.
func (d *Decoder) InBlock() bool {
	return d.z.InBlock() || d.HoldsInput() || d.restarting || d.restarted && !d.z.InFrame()
}

// Reset abandons the open frame, if there is one, and gives back its memory.
func (d *Decoder) Reset() {
	d.z.Reset()
	d.releaseReader()
	*d = Decoder{z: d.z}
}

func (d *Decoder) releaseReader() {
	if d.reader != nil {
		readers.Put(d.reader)
		d.reader = nil
	}
}
