package pgwire

import "github.com/pgpress/pgpress/internal/wire"

// A short query and its short reply leave exactly as they were written. These
// functions recognise them, which saves most of the work on such a query.

var (
	outsideCopy  = wire.AllBut(wire.CopyData, wire.CopyDone, wire.CopyFail)
	startsNoCopy = wire.AllBut(wire.CopyInResponse, wire.CopyBothResponse)
)

func (c *client) leavesAlone(p []byte) bool {
	policy := c.link.status.Load().send
	if policy != nil && !policy.copyIn {
		return false
	}
	n, _ := wire.Span(p, outsideCopy)
	return n == len(p)
}

// leavesAlone wants a whole reply below the threshold, at which no frame ends.
// The writer is idle before it, and so is rightly idle after it.
func (s *server) leavesAlone(p []byte) bool {
	w := s.writer
	if !w.idle || w.endDue || w.Pending() || s.sentError || w.session.Current() != w.settings ||
		len(p) > w.settings.Threshold || w.open && w.settings.TransactionFrame {
		return false
	}
	n, last := wire.Span(p, startsNoCopy)
	return n == len(p) && last == wire.ReadyForQuery
}
