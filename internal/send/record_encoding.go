package send

import (
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/internal/wire"
)

// A recordEncoding is the one between two pgpress ends that have columns or repeats.
type recordEncoding struct {
	records *records.Encoder
	link    *link.Link
	// tellsClient means that the client's table of repeats is emptied with ours.
	tellsClient bool
}

func newRecordEncoding(e *encoder) recordEncoding {
	options := e.rules.Records
	r := recordEncoding{
		records:     records.NewEncoder(options, &e.codec),
		link:        e.link,
		tellsClient: options.Repeats && !options.FromClient,
	}
	r.records.Forget() // Behind a pooler, the peer may have a table from another connection.
	return r
}

func (e recordEncoding) segmentSize() int { return e.records.SegmentSize() }

// The columns' state and the segment's buffers come to about five segments.
func (recordEncoding) memory() int { return 5 * records.MaxSegment }

func (e recordEncoding) setEffort(effort effort) { e.records.Hurry = effort == lowEffort }

func (e recordEncoding) appendSegment(dst []byte, s wire.Segment) ([]byte, error) {
	if e.link.ShouldForget() {
		e.records.Forget()
	}
	return e.records.Append(dst, s)
}

func (e recordEncoding) hasHistory() bool { return e.records.InFrame() }

func (e recordEncoding) appendEnd(dst []byte, why frameAction) []byte {
	switch {
	case why == passBoundary:
		e.records.EndFrame()
	case e.tellsClient:
		return e.records.AppendNotice(dst)
	default:
		e.records.Forget()
	}
	return dst
}

func (e recordEncoding) park() { e.records.Release() }
