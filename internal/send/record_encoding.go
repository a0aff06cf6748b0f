package send

import (
	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/internal/wire"
)

// A recordEncoding is the one between two pgpress ends that have columns or repeats.
type recordEncoding struct {
	records *records.Encoder
	sent    *link.Meter
}

func (e recordEncoding) encode(dst []byte, s *segment, p plan, then history.End) ([]byte, route, error) {
	messages := s.Segment
	if p.route == plain {
		e.records.PassSegment(&s.Segment)
		messages = wire.Segment{}
	}
	e.records.Effort = columns.Effort{Level: p.method.Level, Hurry: p.hurried}
	e.records.MaxWindow, e.records.Memory = p.window, p.memory
	body, err := e.records.Append(dst, messages, then)
	if e.records.Frames > 0 {
		e.sent.Frames(e.records.Frames)
		e.records.Frames = 0
	}
	return body, p.route, err
}

func (e recordEncoding) pass(piece wire.Piece) { e.records.Pass(piece) }

func (e recordEncoding) holdsMemory() bool { return e.records.HoldsState() }

func (e recordEncoding) park() {
	if e.holdsMemory() {
		e.records.Release()
	}
}
