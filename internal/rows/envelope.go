package rows

import "github.com/pgpress/pgpress/internal/wire"

// An envelope says where the headers of CopyData messages stand among a batch's
// other bytes, when those are cut without regard to rows.
type envelope struct {
	head     int     // bytes before the first header
	sizes    []int32 // of the bodies; the last may reach beyond the batch
	lastSize int     // from batch to batch
}

func (b *batchWriter) writeEnvelope(rows wire.Segment) {
	w, flags := &b.w, &b.flags
	if head := len(rows.Head()); w.Flag(&flags.hasHead, head > 0) {
		w.Count(head)
	}
	for i := range rows.Starts {
		size := rows.Message(i).Size
		w.Flag(&flags.hasMessage[min(i, 1)], true)
		if !w.Flag(&flags.sameSize, size == b.lastSize) {
			w.Count(size)
		}
		b.lastSize = size
	}
	w.Flag(&flags.hasMessage[min(len(rows.Starts), 1)], false)
}

// fitsEnvelope reports whether all of a Segment's headers are valid ones of CopyData.
func fitsEnvelope(rows wire.Segment) bool {
	at := len(rows.Head())
	for _, start := range rows.Starts {
		size, err := wire.BodySize(rows.Bytes[start:])
		if err != nil || int(start) != at || rows.Bytes[start] != wire.CopyData {
			return false
		}
		at += wire.HeaderSize + min(size, len(rows.Bytes))
	}
	return at >= len(rows.Bytes)
}

func (b *batchReader) readEnvelope() {
	r, flags, e := &b.r, &b.flags, &b.envelope
	if r.Flag(&flags.hasHead) {
		e.head = r.Count("the size of an envelope's head", MaxBatch)
	}
	for r.Err() == nil && r.Flag(&flags.hasMessage[min(len(e.sizes), 1)]) {
		if !r.Flag(&flags.sameSize) {
			e.lastSize = r.Count("the size of a message", wire.MaxBody)
		}
		e.sizes = append(e.sizes, int32(e.lastSize))
		if e.headersSize() > MaxBatch {
			r.Fail("an envelope has too many messages")
		}
	}
}

func (e *envelope) headersSize() int { return wire.HeaderSize * len(e.sizes) }

// insertHeaders spreads the bodies over out, which begins with room for the headers.
// It reports whether the bodies have the right size.
func (e *envelope) insertHeaders(out []byte) bool {
	bodies := out[e.headersSize():]
	if e.head > len(bodies) {
		return false
	}
	at := copy(out, bodies[:e.head])
	bodies = bodies[e.head:]
	for i, size := range e.sizes {
		n := min(int(size), len(bodies))
		if n < int(size) && i < len(e.sizes)-1 {
			return false
		}
		wire.PutHeader(out[at:], wire.CopyData, int(size))
		at += wire.HeaderSize + copy(out[at+wire.HeaderSize:], bodies[:n])
		bodies = bodies[n:]
	}
	return len(bodies) == 0
}
