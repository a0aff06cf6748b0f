package send

import (
	"sync"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/turn"
	"github.com/pgpress/pgpress/internal/wire"
)

// A frameAction is what becomes of the frame after a segment.
type frameAction uint8

const (
	keepFrame frameAction = iota
	endFrame
	passBoundary // the frame ends because one of the rules' boundary messages follows
)

// A segment is a wire.Segment on its way to the encoder.
type segment struct {
	wire.Segment
	full       bool // it has reached a limit, so more is likely to follow
	unfinished bool // its last message goes on in the next segment
}

// isWhole reports whether the segment could go plain, since it cuts no message.
func (s *segment) isWhole() bool { return !s.unfinished && len(s.Head()) == 0 }

// An encoder turns segments into the bodies of wrappers, and keeps their frame.
type encoder struct {
	// mu shares the encoder with its idle timer. It is never held during a write.
	mu       sync.Mutex
	link     *link.Link
	rules    *format.Rules
	settings *guc.Settings
	frame    format.Frame
	codec    codec.Encoder
	encoding encoding
	timer    idleTimer

	adapter  adapter
	effort   effort // of the open frame
	thrift   thrift
	reserved int // of the budget
	// unshrunk counts the bytes that went plain because they did not shrink, since a
	// frame last had to end.
	unshrunk int
}

// An encoding makes the payload of wrappers.
type encoding interface {
	// segmentSize is the most plain bytes that the next segment should have.
	segmentSize() int
	// memory estimates what an open frame holds beside the codec.
	memory() int
	setEffort(effort)
	appendSegment(dst []byte, s wire.Segment) ([]byte, error)
	// hasHistory reports whether the latest segment has left a frame open.
	hasHistory() bool
	// appendEnd ends the frame, if there is one, and gives back its memory.
	appendEnd(dst []byte, why frameAction) []byte
	// park gives back the frame's memory. The next call makes up for it.
	park()
}

func (e *encoder) configure(l *link.Link, rules *format.Rules, settings *guc.Settings) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.link = l
	e.rules = rules
	e.settings = settings
	switch {
	case e.encoding != nil:
	case rules.Payload == format.Records:
		e.encoding = newRecordEncoding(e)
	default:
		e.encoding = &streamEncoding{codec: &e.codec, rules: rules}
	}
}

func (e *encoder) segmentSize() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.thrift == noHistory {
		return minSegmentSize
	}
	return e.encoding.segmentSize()
}

// encode returns the body of a wrapper, for which it borrows room in out. The body is
// empty if there is nothing to say. The route is plain if the segment must be sent as
// it is, behind the wrapper.
func (e *encoder) encode(out *pool.Buffer, s segment, then frameAction) (body []byte, way route, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	way = plain
	if len(s.Bytes) > 0 {
		body, way, err = e.encodeSegment(out, s, then)
	}
	if then == keepFrame {
		return body, way, err
	}
	if way == plain {
		out.Grow(1)
		body = out.B
		if e.frame.IsUnfinished() {
			body = e.appendTypes(body, segment{})
		}
	}
	return e.appendEnd(body, then), way, err
}

func (e *encoder) encodeSegment(out *pool.Buffer, s segment, then frameAction) ([]byte, route, error) {
	chosen := e.choose(s)
	if chosen.route == plain {
		return nil, plain, nil
	}
	if chosen.hasTurn {
		defer turn.Encoding.Done()
	}
	out.Grow(e.wrapperRoom(s))
	body, err := e.encoding.appendSegment(e.appendTypes(out.B, s), s.Segment)
	if err != nil {
		return nil, wrapped, err
	}
	if e.frame.State() == format.Closed && e.isBetterPlain(s, len(body), then) {
		e.unshrunk += len(s.Bytes)
		e.encoding.appendEnd(body, endFrame)
		e.releaseMemory()
		return nil, plain, nil
	}
	e.link.NoteAlgorithm(e.codec.Method.Algorithm)
	if e.encoding.hasHistory() {
		e.openFrame()
		e.keepHistory(len(s.Bytes))
	} else {
		e.frame.End(e.rules)
		e.releaseMemory()
	}
	return body, wrapped, nil
}

// wrapperRoom is enough for a segment that does not shrink.
func (e *encoder) wrapperRoom(s segment) int {
	const headers = 128
	size := len(s.Bytes)
	if e.rules.Payload == format.TypedStream {
		size += len(s.Starts)
	}
	if e.rules.Payload == format.TypedStream || e.effort == lowEffort {
		return size + size/255 + headers // LZ4 grows the most.
	}
	return size + size/512 + headers
}

func (e *encoder) openFrame() {
	state := e.frame.State()
	if state == format.Closed || state == format.Parked && !e.rules.HasOneFrame() {
		e.link.Sent.Frame()
	}
	e.frame.Open()
	e.timer.noteUse(e)
}

// isBetterPlain reports whether the segment that would begin a frame should go plain. A
// later one cannot be taken back, because the encoder's history has it.
func (e *encoder) isBetterPlain(s segment, compressedSize int, then frameAction) bool {
	const (
		frameEndSize = 3
		// A frame that goes on may pay later through its history, so it is begun in the end.
		maxUnshrunk = 1 << 10
	)
	// Whoever lowers the threshold asks for wrappers around what is too short to shrink.
	wantsAllWrapped := e.settings.Threshold < defaultThreshold && !e.rules.OneMessage
	switch {
	case wantsAllWrapped, e.rules.Payload == format.Records:
		return false
	case s.full, !s.isWhole():
		return false
	case then == keepFrame && e.unshrunk >= maxUnshrunk:
		return false
	}
	cost := wire.HeaderSize + compressedSize
	if then != keepFrame {
		cost += frameEndSize
	} else if e.rules.HasOneFrame() {
		cost += wire.HeaderSize + frameEndSize
	}
	return cost >= len(s.Bytes)
}

// appendTypes appends what precedes the payload in CompressedMessages: the
// algorithm, and the type of each message that the segment completes.
func (e *encoder) appendTypes(dst []byte, s segment) []byte {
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
	if s.unfinished {
		dst = dst[:len(dst)-1]
	}
	return append(dst, 0)
}

func (e *encoder) appendEnd(dst []byte, why frameAction) []byte {
	dst = e.encoding.appendEnd(dst, why)
	e.releaseMemory()
	e.unshrunk = 0
	if e.frame.IsUnfinished() {
		e.frame.End(e.rules)
	}
	if why == passBoundary {
		e.frame.PassBoundary()
	}
	return dst
}

// postponeEnd ends the frame as far as that is possible without a wrapper.
func (e *encoder) postponeEnd() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.unshrunk = 0
	if e.frame.IsUnfinished() {
		e.park()
		e.frame.PostponeEnd()
	}
}

// release is park for a caller that does not hold the lock.
func (e *encoder) release() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.park()
}

// park gives back the memory of an open frame.
func (e *encoder) park() {
	if e.frame.State() == format.Open {
		e.encoding.park()
		e.frame.Park()
	}
	e.releaseMemory()
}

func (e *encoder) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.park()
	e.timer.stop()
}
