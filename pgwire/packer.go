package pgwire

import (
	"cmp"
	"sync"
	"time"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// An encoder is given back after one to two such periods without use, where
// the format lets a frame end anywhere.
const encoderIdlePeriod = 3 * time.Second

// An encoder has the methods of a compress.Encoder.
type encoder interface {
	Append(dst, src []byte) ([]byte, error)
	End(dst []byte) []byte
}

// A packer gathers messages into segments, and sends each segment as a wrapper.
type packer struct {
	next   Comm
	link   *link
	policy *policy // nil while this direction is not compressed

	method    compress.Method // for the next frame
	maxWindow int
	batch     int

	segment  pool.Buffer
	types    pool.Buffer // of the messages that end in the segment
	messages int         // how many do
	open     bool        // the receiver is inside a frame

	mu      sync.Mutex // shares the rest with the timer
	codec   compress.Encoder
	encoder encoder // the codec, or a transform over it; nil before the first frame
	owed    []byte  // the end of a frame whose encoder has been given back
	used    bool
	timer   *time.Timer
}

func (p *packer) configure(s *guc.Settings) {
	p.method, p.maxWindow, p.batch = s.Compression, min(cmp.Or(p.policy.window, s.MaxWindow), s.MaxWindow), s.NumberMessages
	if p.policy.oneMessage {
		p.batch = 1
	}
}

func (p *packer) pack(piece wire.Piece) error {
	if cap(p.segment.B) == 0 {
		p.segment.Grow(p.policy.segment)
	}
	if piece.First {
		if len(p.segment.B)+wire.HeaderSize > p.policy.segment {
			if err := p.ship(); err != nil {
				return err
			}
		}
		p.segment.B = wire.AppendHeader(p.segment.B, piece.Type, piece.Size)
	}
	body := piece.Body
	for room := p.policy.segment - len(p.segment.B); len(body) > room; room = p.policy.segment {
		p.segment.B, body = append(p.segment.B, body[:room]...), body[room:]
		if err := p.ship(); err != nil {
			return err
		}
	}
	if p.segment.B = append(p.segment.B, body...); !piece.Last {
		return nil
	}
	return p.complete(piece.Type)
}

// packRow is pack for a whole message that leaves room in the wrapper. It is
// the writer's hot path, and reports false for any other message.
func (p *packer) packRow(typ byte, body []byte) bool {
	start := len(p.segment.B)
	if start == 0 || len(body) >= p.policy.segment-start-wire.HeaderSize || p.messages+1 == p.batch {
		return false
	}
	if p.policy.listsTypes {
		p.types.Grow(1)
		p.types.B = append(p.types.B, typ)
	}
	p.segment.B = p.segment.B[:start+wire.HeaderSize+len(body)]
	wire.PutHeader(p.segment.B[start:], typ, len(body))
	copy(p.segment.B[start+wire.HeaderSize:], body)
	p.messages++
	return true
}

func (p *packer) complete(typ byte) error {
	if p.policy.listsTypes {
		p.types.Grow(1)
		p.types.B = append(p.types.B, typ)
	}
	switch p.messages++; {
	case p.messages != p.batch && len(p.segment.B) < p.policy.segment:
		return nil
	case p.policy.oneMessage:
		return p.emit(false) // A client flushes with each Write anyway.
	}
	return p.ship()
}

// ship sends a wrapper that is full, so that the receiver can start on it.
func (p *packer) ship() error {
	if err := p.emit(false); err != nil {
		return err
	}
	return p.next.Flush()
}

// emit wraps the segment, and perhaps the end of the frame.
func (p *packer) emit(endFrame bool) error {
	if len(p.segment.B) == 0 && (!endFrame || !p.open) {
		return nil
	}
	var out pool.Buffer
	defer out.Release()
	// At least 2 KiB, so that the storage is borrowed.
	out.Grow(max(len(p.types.B)+len(p.segment.B)+len(p.segment.B)/200+128, 2<<10))
	late, wrapper, err := p.encode(out.B, endFrame)
	if err == nil {
		err = p.putWrapper(late)
	}
	if err != nil {
		return err
	}
	p.link.sent.innerBytes(p.segment.B)
	p.segment.B, p.types.B, p.messages, p.open = p.segment.B[:0], p.types.B[:0], 0, !endFrame
	return p.putWrapper(wrapper)
}

// encode returns the bodies of two wrappers, either of which may be empty: the
// late end of an earlier frame, and the segment.
func (p *packer) encode(dst []byte, endFrame bool) (late, wrapper []byte, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.owed) > 0 {
		late = append(p.appendPrefix(dst, nil), p.owed...)
		if p.owed, p.open = p.owed[:0], false; len(p.segment.B) == 0 {
			return late, nil, nil
		}
	}
	if !p.open {
		p.beginFrame()
	}
	p.used = true
	wrapper, err = p.encoder.Append(p.appendPrefix(dst[len(late):len(late)], p.types.B), p.segment.B)
	if endFrame {
		wrapper = p.encoder.End(wrapper)
	}
	return late, wrapper, err
}

func (p *packer) appendPrefix(dst, types []byte) []byte {
	if !p.policy.listsTypes {
		return dst
	}
	return appendTypesList(dst, p.codec.Method.Algorithm, types)
}

func (p *packer) beginFrame() {
	if p.encoder == nil {
		if p.encoder = &p.codec; p.policy.transform != nil {
			p.encoder = p.policy.transform.over(&p.codec)
		}
	}
	p.codec.Method, p.codec.MaxWindow = p.method, p.maxWindow
	p.link.sent.frames.Add(1)
	p.link.algorithm.Store(uint32(p.method.Algorithm))
	switch {
	case p.policy.boundary != nil:
	case p.timer == nil:
		p.timer = time.AfterFunc(encoderIdlePeriod, p.reclaimEncoder)
	default:
		p.timer.Reset(encoderIdlePeriod)
	}
}

func (p *packer) reclaimEncoder() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.used {
		p.used = false
		p.timer.Reset(encoderIdlePeriod)
	} else {
		p.owed = p.encoder.End(p.owed)
	}
}

func (p *packer) putWrapper(body []byte) error {
	if len(body) == 0 {
		return nil
	}
	p.link.sent.wrapper(body, p.policy.listsTypes)
	return p.next.PutMessage(wire.Wrapper, body)
}

func (p *packer) releaseSegment() {
	p.segment.Release()
	p.types.Release()
}

func (p *packer) abandon() {
	p.releaseSegment()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.encoder != nil {
		p.encoder.End(nil)
	}
	if p.timer != nil {
		p.timer.Stop()
	}
}
