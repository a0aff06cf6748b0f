package send

import (
	"slices"

	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/wire"
)

// A streamEncoding is the standard one: the messages pass through a codec as they are.
type streamEncoding struct {
	codec *codec.Encoder
	rules *format.Rules
	// pendingEnd is the bytes that end a parked frame. They need no encoder.
	pendingEnd []byte
}

func (e *streamEncoding) segmentSize() int { return e.rules.SegmentSize }

func (e *streamEncoding) memory() int { return 2 * e.rules.SegmentSize }

func (*streamEncoding) setEffort(effort) {}

func (e *streamEncoding) appendSegment(dst []byte, s wire.Segment) ([]byte, error) {
	if len(e.pendingEnd) > 0 && e.rules.HasOneFrame() {
		return e.resume(dst, s.Bytes)
	}
	return e.codec.Append(e.appendPendingEnd(dst), s.Bytes)
}

// resume continues a parked zstd frame with the blocks of a new one, since the
// format permits no second frame.
//
// Those blocks refer to no earlier history or entropy table. The one other thing
// that a decoder carries from block to block is its three recent offsets. Up to
// maxResumedLevel, the library sets all three in each block before it uses them.
func (e *streamEncoding) resume(dst, src []byte) ([]byte, error) {
	const (
		maxResumedLevel = 9
		frameHeaderSize = 6 // the magic number, the descriptor and the window
	)
	e.pendingEnd = e.pendingEnd[:0]
	e.codec.Method.Level = min(e.codec.Method.Level, maxResumedLevel)
	start := len(dst)
	dst, err := e.codec.Append(dst, src)
	if err != nil {
		return nil, err
	}
	return slices.Delete(dst, start, start+frameHeaderSize), nil
}

func (*streamEncoding) hasHistory() bool { return true }

func (e *streamEncoding) appendEnd(dst []byte, _ frameAction) []byte {
	return e.codec.End(e.appendPendingEnd(dst))
}

func (e *streamEncoding) appendPendingEnd(dst []byte) []byte {
	dst = append(dst, e.pendingEnd...)
	e.pendingEnd = e.pendingEnd[:0]
	return dst
}

func (e *streamEncoding) park() { e.pendingEnd = e.codec.End(e.pendingEnd) }
