package send

import (
	"time"

	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/wire"
)

// This file takes the packer's segments through the encoder to the next Comm.

// ship sends a segment that is full.
func (p *packer) ship(bytes []byte) error {
	return p.send(segment{Segment: p.segment.over(bytes), full: true}, keepFrame)
}

// emit sends what there is of a segment.
func (p *packer) emit(then frameAction) error {
	if p.segment.size() == 0 && then == keepFrame {
		return nil
	}
	return p.send(segment{Segment: p.segment.over(p.segment.bytes.B)}, then)
}

func (p *packer) send(s segment, then frameAction) error {
	s.unfinished = p.missing > 0
	defer p.wrapper.Release()
	if p.encoder.settings.Adaptive && len(s.Bytes) >= shortSize {
		return p.sendTimed(s, then)
	}
	body, way, err := p.encoder.encode(&p.wrapper, s, then)
	if err != nil {
		return err
	}
	_, err = p.deliver(s, body, way)
	if err != nil || !s.full {
		return err
	}
	return p.next.Flush() // so that the receiver can start on it
}

// sendTimed is send for an adaptive sender, which must learn how long the socket takes.
func (p *packer) sendTimed(s segment, then frameAction) error {
	began := time.Now()
	body, way, err := p.encoder.encode(&p.wrapper, s, then)
	if err != nil {
		return err
	}
	encoded := time.Now()
	wireSize, err := p.deliver(s, body, way)
	if err == nil {
		err = p.next.Flush()
	}
	written := time.Now()
	p.encoder.adapter.observe(sample{
		began:    began,
		plain:    len(s.Bytes),
		wire:     wireSize,
		encoding: encoded.Sub(began),
		writing:  written.Sub(encoded),
	}, written)
	return err
}

// putTimed sends a piece of a large plain message. Such messages pass no segment, so a
// result of nothing else would never show an adaptive sender that the link is slow.
func (p *packer) putTimed(piece wire.Piece) error {
	began := time.Now()
	err := putPiece(p.next, piece)
	written := time.Now()
	size := len(piece.Body)
	p.encoder.adapter.observe(sample{began: began, plain: size, wire: size, writing: written.Sub(began)}, written)
	return err
}

// deliver gives the next Comm a wrapper if there is one, and the segment if it goes plain.
func (p *packer) deliver(s segment, body []byte, way route) (wireSize int, err error) {
	wireSize = len(body)
	if way == wrapped {
		p.link.Sent.Inner(s.Bytes)
		p.segment.release() // The next Comm may block for long.
	} else {
		wireSize += len(s.Bytes)
		defer p.segment.release()
	}
	if p.frameState() == format.Closed {
		p.ratio = ratioLimit{}
	}
	p.maxSize = p.encoder.segmentSize()
	if s.full && p.rules.Payload == format.Records {
		p.maxSize = p.ratio.nextSize(len(s.Bytes), wireSize, p.maxSize)
	}
	if len(body) > 0 {
		wrapper := wire.Whole(wire.Wrapper, body)
		p.link.Sent.Wrapper(wrapper, p.rules.Payload)
		err = p.next.PutMessage(wire.Wrapper, body)
		p.wrapper.Release()
	}
	if err == nil && way == plain && len(s.Bytes) > 0 {
		p.link.Sent.Plain(s.Bytes)
		err = putMessages(p.next, s.Segment)
	}
	return wireSize, err
}
