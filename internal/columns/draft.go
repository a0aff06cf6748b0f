package columns

import (
	"bytes"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// A position is where the encoder stands in its stream.
type position struct {
	typ  byte // of the current message
	left int  // bytes of it that are still to come
	// owed is how many of those the receiver has been told to expect as they
	// are. The others must go in a literal or a batch.
	owed int
	run  int  // bytes of rows since any other message, up to maxRest
	lost bool // a header was cut or invalid, so the boundaries are unknown
}

func (at *position) countRows(n int) { at.run = min(at.run+n, maxRest) }

// A draft is one form of a segment, ready for zstd.
type draft struct {
	at      position // after out
	out     []byte
	cuts    []int // where in out a new zstd block pays
	batches int
	writer  writer
}

var drafts pool.Pool[*draft]

func borrowDraft() *draft {
	if d, ok := drafts.Get(); ok {
		return d
	}
	return new(draft)
}

func (d *draft) release() {
	d.writer.data = nil // It may be the caller's.
	drafts.Put(d)
}

func (d *draft) begin(at position) {
	d.at, d.out, d.cuts, d.batches = at, d.out[:0], d.cuts[:0], 0
}

func (d *draft) compress(dst []byte, z *compress.Encoder) (_ []byte, err error) {
	start := 0
	for _, cut := range d.cuts {
		if dst, err = z.Append(dst, d.out[start:cut]); err != nil {
			return dst, err
		}
		start = cut
	}
	return z.Append(dst, d.out[start:])
}

// transpose adds p, with the rows at its front as batches.
func (d *draft) transpose(p []byte) {
	for len(p) > 0 && d.at.run >= warmUp {
		n := min(d.at.owed, len(p))
		if n == 0 {
			var added bool
			if n, added = d.addBatch(p); added {
				p = p[n:]
				continue
			}
		}
		d.pass(p[:n])
		p = p[n:]
	}
	d.pass(p)
}

// pass adds p as it is.
func (d *draft) pass(p []byte) {
	for at := &d.at; len(p) > 0; {
		if at.left == 0 {
			d.beginMessage(p)
		}
		if at.owed == 0 {
			d.beginLiteral(len(p))
		}
		n := min(at.owed, len(p))
		d.out, p = append(d.out, p[:n]...), p[n:]
		at.left, at.owed = at.left-n, at.owed-n
		if rowTypes[at.typ] {
			at.countRows(n)
		} else {
			at.run = 0
		}
	}
}

// beginLiteral announces at least the given number of bytes, if the message has
// them. The rest of a CopyData is left open for batches and for a restart. Each
// literal adds half to the run, in whole segments, so that few are needed.
func (d *draft) beginLiteral(size int) {
	at := &d.at
	if at.owed = min(at.left, wire.MaxBody); at.typ == wire.CopyData {
		at.owed = min(at.owed, size*(1+at.run/size/2))
	}
	d.out = wire.AppendHeader(d.out, typeLiteral, at.owed)
}

// beginMessage looks at the header at the front of p. It takes a run of whole
// rows for one message.
func (d *draft) beginMessage(p []byte) {
	at := &d.at
	size, ok := messageSize(p)
	if at.lost = at.lost || !ok; at.lost {
		at.typ, at.left = typeLiteral, len(p)
		return
	}
	if n, last := wire.Span(p, rowTypes); n > 0 {
		at.typ, at.left, at.owed = last, n, n
		return
	}
	if at.typ, at.left = p[0], size; ordinaryTypes[at.typ] && !beginsManyLines(p, size) {
		at.owed = size
	}
}

// messageSize reads the size, with its header, of the message that begins p.
func messageSize(p []byte) (int, bool) {
	if len(p) < wire.HeaderSize {
		return 0, false
	}
	size, err := wire.BodySize(p)
	return wire.HeaderSize + size, err == nil
}

// beginsManyLines reports whether p may begin a long CopyData with many rows.
// If its header went as it is, all of them would have to.
func beginsManyLines(p []byte, size int) bool {
	return p[0] == wire.CopyData && size > maxBatch &&
		(len(p) < minBatch || bytes.IndexByte(p[wire.HeaderSize:], '\n') >= 0)
}
