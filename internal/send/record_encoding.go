package send

import (
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/records"
)

// A recordEncoding is the one between two pgpress ends that have columns or repeats.
type recordEncoding struct {
	records *records.Encoder
	codec   codec.Encoder
	link    *link.Link
	// tellsClient means that the client's table of repeats is emptied with ours.
	tellsClient bool
}

func newRecordEncoding(l *link.Link, rules *format.Rules) *recordEncoding {
	e := &recordEncoding{link: l, tellsClient: rules.Records.Repeats && !rules.Records.FromClient}
	e.records = records.NewEncoder(rules.Records, &e.codec)
	e.records.Forget() // Behind a pooler, the peer may have a table from another connection.
	return e
}

func (e *recordEncoding) encode(dst []byte, s *segment, p plan, then history.End) (body []byte, way route, err error) {
	body = dst
	if p.route == wrapped {
		if e.link.History.BeforeSegment() == history.All {
			e.records.Forget()
		}
		e.codec.Method, e.codec.MaxWindow, e.records.Hurry = p.method, p.window, p.hurried
		wasInFrame := e.records.InFrame()
		body, err = e.records.Append(dst, s.Segment)
		if !wasInFrame && e.records.InFrame() {
			e.link.Sent.Frames(1)
		}
	}
	switch {
	case then == history.Set:
		e.records.Release()
	case then == history.Frame:
		e.records.EndFrame()
	case then == history.All && e.tellsClient:
		body = e.records.AppendNotice(body)
	case then == history.All:
		e.records.Forget()
	}
	return body, p.route, err
}

func (e *recordEncoding) holdsMemory() bool { return e.records.InFrame() }

func (e *recordEncoding) park() {
	if e.records.InFrame() {
		e.records.Release()
	}
}
