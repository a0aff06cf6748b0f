// Package link holds what the sender and the receiver of one connection know in
// common: the terms, how far the protocol has come, and the statistics.
package link

import (
	"io"
	"sync/atomic"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/flow"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/trace"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// An End is a side of a connection.
type End uint8

// The two ends.
const (
	Server End = iota
	Client
)

// Sends returns the direction of what the end sends.
func (e End) Sends() wire.Direction {
	if e == Server {
		return wire.FromServer
	}
	return wire.FromClient
}

// Receives returns the direction of what the end receives.
func (e End) Receives() wire.Direction {
	if e == Server {
		return wire.FromClient
	}
	return wire.FromServer
}

// A Phase is how far the startup has come.
type Phase uint32

// The phases, in order. Only a client notes Authenticated.
const (
	Starting Phase = iota
	Authenticated
	Ready // the first ReadyForQuery has passed
)

// A Link is one end's view of a connection. Both directions run at once, so what
// changes is atomic.
type Link struct {
	End            End
	Sent, Received Meter
	History        *history.History
	Flow           flow.Control

	status    atomic.Pointer[Status]
	phase     atomic.Uint32
	copyBoth  atomic.Bool
	algorithm atomic.Uint32
}

// A Status is the terms, and the rules that follow from them. It is never modified.
type Status struct {
	negotiate.Terms
	// Confirmed is false on a client whose offer has met only silence.
	Confirmed bool
	// Cause is the kind of Reason, when there is no format.
	Cause Cause
	// IsOpaque means that the bytes pass unread, so no login will be seen.
	IsOpaque bool
	// Send and Receive are nil for a direction that is not compressed.
	Send, Receive *format.Rules
}

// New returns the Link of a connection that has not started up.
func New(end End) *Link {
	l := &Link{End: end, History: history.New(end.Sends())}
	l.StayPlain(NoLogin, "the connection has not started up")
	return l
}

// Status returns the terms in force.
func (l *Link) Status() *Status { return l.status.Load() }

// Agree puts terms in force.
func (l *Link) Agree(terms negotiate.Terms, confirmed bool) {
	s := &Status{Terms: terms, Confirmed: confirmed}
	if terms.Format == negotiate.NoFormat {
		s.Cause = Declined
	}
	if l.End == Server {
		s.Send, s.Receive = format.For(terms)
	} else {
		s.Receive, s.Send = format.For(terms)
	}
	if !confirmed {
		s.Send = nil // The server may merely have ignored the offer.
	}
	l.status.Store(s)
}

// StayPlain notes why the connection is not compressed.
func (l *Link) StayPlain(cause Cause, reason string) {
	l.status.Store(&Status{Terms: negotiate.Terms{Reason: reason}, Cause: cause})
}

// BecomeOpaque is StayPlain for a connection whose messages cannot even be followed.
func (l *Link) BecomeOpaque(cause Cause, reason string) {
	l.status.Store(&Status{Terms: negotiate.Terms{Reason: reason}, Cause: cause, IsOpaque: true})
}

// Phase returns how far the startup has come.
func (l *Link) Phase() Phase { return Phase(l.phase.Load()) }

// Authenticate notes an AuthenticationOk.
func (l *Link) Authenticate() { l.phase.CompareAndSwap(uint32(Starting), uint32(Authenticated)) }

// Observe follows the server's messages, on either end.
func (l *Link) Observe(typ byte) {
	switch {
	case typ == wire.ReadyForQuery && l.Phase() != Ready:
		l.phase.Store(uint32(Ready))
	case typ == wire.CopyBothResponse, typ == wire.CopyInResponse:
		l.copyBoth.Store(typ == wire.CopyBothResponse)
	}
}

// Follow takes the first piece of each message that this end receives. Rows may be left out.
func (l *Link) Follow(message wire.Piece) {
	if l.End == Client {
		l.Observe(message.Type)
	}
	l.History.Received(message)
}

// InCopyBoth is true from a CopyBothResponse until the next CopyInResponse. It
// outlasts ReadyForQuery, because a standby's last reply can be late.
func (l *Link) InCopyBoth() bool { return l.copyBoth.Load() }

// Algorithm returns that of the latest wrapper, in either direction.
func (l *Link) Algorithm() compress.Algorithm { return compress.Algorithm(l.algorithm.Load()) }

// NoteAlgorithm records a wrapper's algorithm.
func (l *Link) NoteAlgorithm(a compress.Algorithm) {
	if l.Algorithm() != a {
		l.algorithm.Store(uint32(a))
	}
}

// SetTrace traces both directions to w, or neither if w is nil.
func (l *Link) SetTrace(w io.Writer, regress bool) {
	l.Sent.trace = trace.New(w, l.End.Sends(), regress)
	l.Received.trace = trace.New(w, l.End.Receives(), regress)
}
