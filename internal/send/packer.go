package send

import (
	"cmp"
	"math"
	"time"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/internal/wire"
)

// A packer gathers messages into segments, and sends each segment as a wrapper.
type packer struct {
	next  Comm
	link  *link.Link
	rules *format.Rules

	maxMessages int // in a wrapper
	maxSize     int // of the current segment

	segment segmentBuffer
	current route // of the message that is coming in pieces
	missing int   // bytes of the latest message that have yet to be packed
	// mustWrap is the segment's.
	mustWrap bool
	encoder  encoder
	wrapper  pool.Buffer
	sending  segment // here, so that it needs no allocation

	signal           [records.SignalSize]byte
	isInPlainMessage bool
}

func (p *packer) configure(rules *format.Rules, s *guc.Settings) {
	p.rules = rules
	p.maxMessages = cmp.Or(s.NumberMessages, math.MaxInt)
	if rules.OneMessage {
		p.maxMessages = 1
	}
	p.encoder.configure(p.link, rules, s)
	p.maxSize = p.encoder.segmentSize()
}

func (p *packer) putPlain(piece wire.Piece) error {
	if p.rules != nil && p.rules.Payload == format.Records {
		p.encoder.pass(piece)
	}
	if piece.Size <= wire.WholeLimit || p.rules == nil || p.encoder.wantedEffort() != noEffort {
		return p.putPlainPiece(piece)
	}
	// Large messages pass no segment, and yet they must show the adapter that the link is slow.
	began := time.Now()
	err := p.putPlainPiece(piece)
	p.observe(sample{began: began, plain: len(piece.Body), wire: len(piece.Body), writing: time.Since(began)})
	return err
}

// pack adds a message, or a piece of one. Only a message that is larger than a
// segment is cut.
func (p *packer) pack(piece wire.Piece) error {
	if piece.First && piece.Last && p.hasSpareRoom(wire.HeaderSize+piece.Size) {
		p.segment.addMessage(piece.Type, piece.Size, piece.Body)
		return nil
	}
	if piece.First && wire.HeaderSize+piece.Size > p.maxSize && p.encoder.wantedEffort() == noEffort && !p.mustWrap {
		// Once its first segment was wrapped, all the others would have to be.
		p.current = plain
		if err := p.emit(history.Nothing); err != nil {
			return err
		}
		return p.putPlain(piece)
	}
	if piece.First && !piece.Last && p.isRequest(piece.Type) {
		if err := p.emit(history.Nothing); err != nil {
			return err
		}
	}
	if piece.First {
		if err := p.beginMessage(piece); err != nil {
			return err
		}
	}
	for body := piece.Body; len(body) > 0; {
		n := min(len(body), p.maxSize-p.segment.size())
		p.missing -= n
		if err := p.addToMessage(piece.Type, body[:n]); err != nil {
			return err
		}
		body = body[n:]
	}
	switch {
	case !piece.Last || p.messages() < p.maxMessages:
		return nil
	case p.rules.OneMessage:
		return p.emit(history.Nothing) // A client flushes with each Write anyway.
	}
	return p.ship(p.segment.bytes.B)
}

// hasSpareRoom reports whether one more message leaves the segment short of its limits.
func (p *packer) hasSpareRoom(size int) bool {
	return size < min(p.maxSize, cap(p.segment.bytes.B))-p.segment.size() && len(p.segment.starts)+2 < p.maxMessages
}

func (p *packer) beginMessage(piece wire.Piece) error {
	needed := wire.HeaderSize + piece.Size
	if needed > p.maxSize {
		needed = wire.HeaderSize + 1
		if p.isRequest(piece.Type) {
			needed = p.maxSize // so that its names are not cut
		}
	}
	if p.segment.size()+needed > p.maxSize {
		if err := p.ship(p.segment.bytes.B); err != nil {
			return err
		}
	}
	p.makeRoom(needed)
	p.segment.addMessage(piece.Type, piece.Size, nil)
	p.missing = piece.Size
	return nil
}

// isRequest reports whether a message is one that records take apart, and that is of no use to a server until it is whole.
func (p *packer) isRequest(typ byte) bool {
	return p.rules.Payload == format.Records && p.rules.From == wire.FromClient && typ != wire.CopyData
}

// holdsOnlyPartOfRequest reports whether the segment may stay where it is at a flush. A large
// request is then cut by the size of a segment alone, however its driver writes it.
func (p *packer) holdsOnlyPartOfRequest() bool {
	return p.missing > 0 && p.messages() == 1 && p.isRequest(p.segment.lastType())
}

// addToMessage takes bytes of a body that fit into the segment.
func (p *packer) addToMessage(typ byte, part []byte) error {
	if p.segment.size() == 0 {
		p.segment.continues = typ
	}
	return p.add(part, p.segment.size()+len(part) == p.maxSize)
}

// packRows takes the whole rows at the front of src, and returns their size. It is
// the hot path, and leaves a row that needs cutting to pack.
func (p *packer) packRows(src []byte) (taken int, err error) {
	for {
		rest := src[taken:]
		uncounted := p.messages() - len(p.segment.starts)
		n := p.segment.indexRows(rest, p.rules.Rows, p.maxSize, p.maxMessages-uncounted)
		if n == 0 {
			return taken, nil
		}
		taken += n
		full := p.messages() == p.maxMessages || p.overflows(rest[n:], p.segment.size()+n)
		if err := p.add(rest[:n], full); err != nil {
			return taken, err
		}
	}
}

// overflows reports whether next begins with a row that belongs in the next segment.
func (p *packer) overflows(next []byte, used int) bool {
	if len(next) < wire.HeaderSize || !p.rules.Rows[next[0]] {
		return false
	}
	size, err := wire.BodySize(next)
	return err == nil && size <= p.maxSize-wire.HeaderSize && used+wire.HeaderSize+size > p.maxSize
}

// add adds bytes to the segment, and ships it if they make it full. Bytes that are
// a segment by themselves are compressed where they lie.
func (p *packer) add(bytes []byte, full bool) error {
	if full && p.segment.size() == 0 {
		return p.ship(bytes)
	}
	p.makeRoom(len(bytes))
	p.segment.bytes.Append(bytes)
	if full {
		return p.ship(p.segment.bytes.B)
	}
	return nil
}

// makeRoom grows a large segment to its full size in one step.
func (p *packer) makeRoom(n int) {
	const large = 8 << 10
	if p.segment.size()+n > large {
		p.segment.bytes.Grow(p.maxSize - p.segment.size())
	}
}

// messages counts those that have bytes in the segment.
func (p *packer) messages() int {
	starts := p.segment.starts
	if len(starts) == 0 && p.segment.size() > 0 || len(starts) > 0 && starts[0] > 0 {
		return len(starts) + 1
	}
	return len(starts)
}

// ship sends a segment that is full.
func (p *packer) ship(bytes []byte) error {
	return p.send(segment{Segment: p.segment.over(bytes), full: true}, history.Nothing)
}

// emit sends what there is of a segment, and then ends some history.
func (p *packer) emit(then history.End) error {
	if p.segment.size() == 0 && then == history.Nothing {
		return nil
	}
	return p.send(segment{Segment: p.segment.over(p.segment.bytes.B)}, then)
}

// send takes a segment through the encoder to the next Comm.
func (p *packer) send(next segment, then history.End) error {
	s, e := &p.sending, &p.encoder
	*s = next
	s.Unfinished, s.mustWrap = p.missing > 0, p.mustWrap
	p.mustWrap = false
	defer func() { *s = segment{} }()
	defer p.wrapper.Release()
	timed := e.settings.Adaptive && len(s.Bytes) >= shortSize
	var cost sample
	if timed {
		cost.began = time.Now()
	}
	body, way, err := e.encode(&p.wrapper, s, then)
	if err != nil {
		return err
	}
	if timed {
		cost.encoding = time.Since(cost.began)
	}
	cost.plain, cost.wire = len(s.Bytes), len(body)
	if way == plain {
		cost.wire += len(s.Bytes)
	}
	e.progress = e.after(s, cost.wire, then)
	p.maxSize = e.segmentSize()
	if err := p.deliver(s, body, way); err != nil || !s.full && !timed {
		return err
	}
	err = p.next.Flush() // so that the receiver can start on it
	if timed {
		cost.writing = time.Since(cost.began) - cost.encoding
		p.observe(cost)
	}
	return err
}

// observe tells the adapter what a segment cost, with what its writer waited before it.
func (p *packer) observe(cost sample) {
	if window := p.link.Flow.Window; window != nil {
		pace := window.Pace()
		cost.began, cost.writing = cost.began.Add(-pace.Waited), cost.writing+pace.Waited
		cost.taken, cost.takenAt = pace.Taken, pace.TakenAt
	}
	p.encoder.adapter.observe(cost)
}

// deliver gives the next Comm a wrapper if there is one, and the segment if it goes plain.
func (p *packer) deliver(s *segment, body []byte, way route) (err error) {
	defer p.segment.release()
	if len(s.Bytes) > 0 {
		if err := p.putSignals(len(s.Bytes)); err != nil {
			return err
		}
	}
	if way == wrapped {
		p.link.Sent.Inner(s.Bytes)
		p.segment.release() // The next Comm may block for long.
	}
	if len(body) > 0 {
		p.link.Sent.Wrapper(wire.Whole(wire.Wrapper, body), p.rules.Payload)
		err = p.next.PutMessage(wire.Wrapper, body)
		p.wrapper.Release()
	}
	if err == nil && way == plain && len(s.Bytes) > 0 {
		p.link.Sent.Plain(s.Bytes)
		err = putMessages(p.next, s.Segment)
	}
	return err
}

func (p *packer) close() {
	p.segment.release()
	p.encoder.release()
}
