package send

import (
	"encoding/binary"

	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// A segment is a wire.Segment on its way to the encoder.
type segment struct {
	wire.Segment
	full     bool // it has reached a limit, so more is likely to follow
	mustWrap bool // it has a message that the receiver would refuse plain
}

func (s *segment) isCut() bool { return s.Unfinished || len(s.Head()) > 0 }

func (s *segment) mayGoPlain() bool { return !s.isCut() && !s.mustWrap }

func (s *segment) lastType() byte {
	if len(s.Starts) == 0 {
		return s.Continues
	}
	return s.Bytes[s.Starts[len(s.Starts)-1]]
}

// A segmentBuffer collects a wire.Segment. It borrows its memory while it is large.
type segmentBuffer struct {
	bytes     pool.Buffer
	starts    []int32
	fewStarts [16]int32 // the storage of starts, until there are more
	continues byte
}

var manyStarts pool.Pool[[]int32]

func (b *segmentBuffer) lastType() byte {
	s := segment{Segment: b.over(b.bytes.B)}
	return s.lastType()
}

func (b *segmentBuffer) size() int { return len(b.bytes.B) }

// over returns the segment, given its bytes.
func (b *segmentBuffer) over(bytes []byte) wire.Segment {
	return wire.Segment{Bytes: bytes, Starts: b.starts, Continues: b.continues}
}

// addMessage adds a header, and as much of the body as there is.
func (b *segmentBuffer) addMessage(typ byte, size int, body []byte) {
	start := b.size()
	b.addStart(start)
	b.bytes.Grow(wire.HeaderSize + len(body))
	b.bytes.B = b.bytes.B[:start+wire.HeaderSize+len(body)]
	wire.PutHeader(b.bytes.B[start:], typ, size)
	copy(b.bytes.B[start+wire.HeaderSize:], body)
}

// indexRows notes where the whole rows at the front of p will start, once they are
// added. It takes as many as fit the limits, and returns their size.
func (b *segmentBuffer) indexRows(p []byte, rows *wire.TypeSet, maxSize, maxMessages int) int {
	base := b.size()
	p = p[:max(min(len(p), maxSize-base), 0)]
	n := 0
	for n+wire.HeaderSize <= len(p) && len(b.starts) < maxMessages {
		header := p[n : n+wire.HeaderSize]
		size := uint(binary.BigEndian.Uint32(header[1:]) - 4)
		if size > uint(len(p)-n-wire.HeaderSize) || !rows[header[0]] {
			break
		}
		b.addStart(base + n)
		n += wire.HeaderSize + int(size)
	}
	return n
}

func (b *segmentBuffer) addStart(offset int) {
	if len(b.starts) == cap(b.starts) {
		b.growStarts()
	}
	b.starts = append(b.starts, int32(offset))
}

func (b *segmentBuffer) growStarts() {
	switch cap(b.starts) {
	case 0:
		b.starts = b.fewStarts[:0]
	case len(b.fewStarts):
		borrowed, _ := manyStarts.Get()
		b.starts = append(borrowed, b.starts...)
	}
}

// drain gives each message to put, and empties the buffer. The messages must be whole.
func (b *segmentBuffer) drain(put func(wire.Piece) error) error {
	if b.size() == 0 {
		return nil
	}
	defer b.release()
	s := b.over(b.bytes.B)
	return s.Each(put)
}

func (b *segmentBuffer) release() {
	b.bytes.Release()
	if cap(b.starts) > len(b.fewStarts) {
		manyStarts.Put(b.starts[:0])
	}
	b.starts = b.fewStarts[:0]
}
