package send

import (
	"cmp"
	"math"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// A packer gathers messages into segments, and sends each segment as a wrapper.
type packer struct {
	next  Comm
	link  *link.Link
	rules *format.Rules

	threshold   int
	maxMessages int // in a wrapper
	maxSize     int // of the current segment

	segment segmentBuffer
	current route // of the message that is coming in pieces
	missing int   // bytes of the latest message that have yet to be packed
	encoder encoder
	wrapper pool.Buffer
	ratio   ratioLimit
}

func (p *packer) configure(rules *format.Rules, s *guc.Settings) {
	p.rules = rules
	p.threshold = thresholdFor(rules, s)
	p.maxMessages = cmp.Or(s.NumberMessages, math.MaxInt)
	if rules.OneMessage {
		p.maxMessages = 1
	}
	p.encoder.configure(p.link, rules, s)
	p.maxSize = p.encoder.segmentSize()
}

func (p *packer) frameState() format.FrameState { return p.encoder.frame.State() }

func (p *packer) putPlain(piece wire.Piece) error {
	p.link.Sent.PlainPiece(piece)
	if piece.Size > wire.WholeLimit && p.rules != nil && p.encoder.wantedEffort() == noEffort {
		return p.putTimed(piece)
	}
	return putPiece(p.next, piece)
}

// pack adds a message, or a piece of one. Only a message that is larger than a
// segment is cut.
func (p *packer) pack(piece wire.Piece) error {
	if piece.First && piece.Last && p.hasSpareRoom(wire.HeaderSize+piece.Size) {
		p.segment.addMessage(piece.Type, piece.Size, piece.Body)
		return nil
	}
	if piece.First && wire.HeaderSize+piece.Size > p.maxSize && !p.encoder.wrapsLargeMessage() {
		p.current = plain
		if err := p.emit(keepFrame); err != nil {
			return err
		}
		return p.putPlain(piece)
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
		return p.emit(keepFrame) // A client flushes with each Write anyway.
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

// dropHistory makes what follows independent of what came before, down to the sizes of
// its segments. The segment must be empty.
func (p *packer) dropHistory() {
	p.encoder.release()
	p.ratio = ratioLimit{}
	p.maxSize = p.encoder.segmentSize()
}

func (p *packer) close() {
	p.segment.release()
	p.encoder.close()
}
