package pgwire

import (
	"sync/atomic"

	"github.com/pgpress/pgpress/internal/trace"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// A link is what a connection's reader and writer know in common. Both
// directions run at once, so what changes is atomic.
type link struct {
	isClient bool
	status   atomic.Pointer[status]
	// ready is set by the first ReadyForQuery.
	ready atomic.Bool
	// copyBoth lasts until the next COPY IN, and not just until ReadyForQuery,
	// because a standby's last reply can be late.
	copyBoth       atomic.Bool
	algorithm      atomic.Uint32 // of the latest wrapper
	sent, received meter
}

type status struct {
	negotiate.Terms
	confirmed     bool
	send, receive *policy
}

func newLink(isClient bool) *link {
	l := &link{isClient: isClient}
	l.agree(negotiate.Terms{Reason: "the connection has not started up"}, false)
	return l
}

func (l *link) agree(terms negotiate.Terms, confirmed bool) {
	s := &status{Terms: terms, confirmed: confirmed}
	if s.send, s.receive = policiesFor(terms); l.isClient {
		s.send, s.receive = s.receive, s.send
	}
	if !confirmed {
		s.send = nil // The server may merely have ignored the offer.
	}
	l.status.Store(s)
}

// observe follows the server's messages, on either end.
func (l *link) observe(typ byte) {
	switch typ {
	case wire.ReadyForQuery:
		l.ready.Store(true)
	case wire.CopyBothResponse, wire.CopyInResponse:
		l.copyBoth.Store(typ == wire.CopyBothResponse)
	}
}

// wrapsEachCopyData reports whether a CopyData sent now would need a wrapper to itself.
func (l *link) wrapsEachCopyData() bool {
	p := l.status.Load().send
	return p != nil && p.oneMessage && !l.copyBoth.Load()
}

func (l *link) setTrace(t Trace) {
	sends, receives := trace.Backend, trace.Frontend
	if l.isClient {
		sends, receives = receives, sends
	}
	l.sent.trace = trace.New(t.Writer, sends, t.Regress)
	l.received.trace = trace.New(t.Writer, receives, t.Regress)
}
