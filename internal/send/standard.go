package send

import (
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/wire"
)

// A standardEncoding is that of the two proposals: the messages pass through a codec as they are.
type standardEncoding struct {
	*conditions
	link  *link.Link
	frame *format.Frame
	codec codec.Encoder
	// pendingEnd is the bytes that end a parked frame. They need no codec.
	pendingEnd []byte
	// unshrunk counts the bytes that went plain because they did not shrink, since a
	// frame last had to end.
	unshrunk int
}

func (e *standardEncoding) encode(dst []byte, s *segment, p plan, then history.End) (body []byte, way route, err error) {
	body, way = dst, p.route
	if way == wrapped {
		if body, err = e.appendSegment(dst, s, p); err != nil {
			return nil, way, err
		}
		if e.frame.State() == format.Closed && e.isBetterPlain(s, len(body), then) {
			e.unshrunk += len(s.Bytes)
			e.codec.End(body)
			body, way = dst, plain
		} else {
			e.openFrame()
		}
	}
	if then == history.Nothing {
		return body, way, nil
	}
	e.unshrunk = 0
	e.park()
	if then >= history.Frame && e.frame.IsUnfinished() {
		if way == plain {
			body = e.appendTypes(body, &segment{})
		}
		body = e.appendPendingEnd(body)
		e.frame.End(e.rules)
	}
	return body, way, nil
}

func (e *standardEncoding) appendSegment(dst []byte, s *segment, p plan) ([]byte, error) {
	if !e.holdsMemory() {
		e.codec.Method, e.codec.MaxWindow = p.method, p.window
	}
	dst = e.appendTypes(dst, s)
	if len(e.pendingEnd) > 0 && e.rules.HasOneFrame() {
		e.pendingEnd = e.pendingEnd[:0]
		return resume(&e.codec, dst, s.Bytes)
	}
	return e.codec.Append(e.appendPendingEnd(dst), s.Bytes)
}

// appendTypes appends what precedes the payload in CompressedMessages: the
// algorithm, and the type of each message that the segment completes.
func (e *standardEncoding) appendTypes(dst []byte, s *segment) []byte {
	if e.rules.Payload != format.TypedStream {
		return dst
	}
	dst = append(dst, byte(e.codec.Method.Algorithm))
	if len(s.Head()) > 0 {
		dst = append(dst, s.Continues)
	}
	for _, start := range s.Starts {
		dst = append(dst, s.Bytes[start])
	}
	if s.Unfinished {
		dst = dst[:len(dst)-1]
	}
	return append(dst, 0)
}

func (e *standardEncoding) appendPendingEnd(dst []byte) []byte {
	dst = append(dst, e.pendingEnd...)
	e.pendingEnd = e.pendingEnd[:0]
	return dst
}

// isBetterPlain reports whether the segment that would begin a frame should go plain. A
// later one cannot be taken back, because the codec's history has it.
func (e *standardEncoding) isBetterPlain(s *segment, compressedSize int, then history.End) bool {
	const (
		frameEndSize = 3
		// A frame that goes on may pay later through its history, so it is begun in the end.
		maxUnshrunk = 1 << 10
	)
	ends := then >= history.Frame
	// Whoever lowers the threshold asks for wrappers around what is too short to shrink.
	wantsAllWrapped := e.settings.Threshold < defaultThreshold && !e.rules.OneMessage
	if wantsAllWrapped || s.full || !s.mayGoPlain() || !ends && e.unshrunk >= maxUnshrunk {
		return false
	}
	cost := wire.HeaderSize + compressedSize
	if ends {
		cost += frameEndSize
	} else if e.rules.HasOneFrame() {
		cost += wire.HeaderSize + frameEndSize
	}
	return cost >= len(s.Bytes)
}

func (e *standardEncoding) openFrame() {
	if state := e.frame.State(); state == format.Closed || state == format.Parked && !e.rules.HasOneFrame() {
		e.link.Sent.Frames(1)
	}
	e.frame.Open()
}

func (*standardEncoding) pass(wire.Piece) {}

func (e *standardEncoding) holdsMemory() bool { return e.frame.State() == format.Open }

func (e *standardEncoding) park() {
	if e.holdsMemory() {
		e.pendingEnd = e.codec.End(e.pendingEnd)
		e.frame.Park()
	}
}
