// Package history says when a sender must stop comparing what it sends with what it sent
// before. That bounds what a length can reveal, which docs/security.md states for users.
package history

import (
	"sync/atomic"

	"github.com/pgpress/pgpress/internal/wire"
)

// An End says how much history ends at some place. Each includes those before it.
type End uint8

const (
	// Nothing ends.
	Nothing End = iota
	// Set means that later values are not compared with earlier ones. The sender sees to that alone.
	Set
	// Frame means that the receiver drops its history too, because a boundary follows.
	Frame
	// All means that the templates go as well, in both directions.
	All
)

// A Scope is the longest that a format lets a frame last.
type Scope uint8

const (
	// Exchange is one reply, or one COPY FROM.
	Exchange Scope = iota
	// Session is for CompressedMessages and for scope all.
	Session
)

// IsBoundary reports whether no frame outlives a plain message of this type.
func (s Scope) IsBoundary(from wire.Direction, typ byte) bool {
	switch {
	case s == Session:
		return false
	case from == wire.FromServer:
		return typ == wire.ReadyForQuery
	}
	return typ == wire.CopyDone || typ == wire.CopyFail
}

// A History follows both directions of a connection for one end's sender.
type History struct {
	from    wire.Direction // of what this end sends
	noticed atomic.Bool
}

// New returns the History of the end that sends in the given direction.
func New(from wire.Direction) *History { return &History{from: from} }

// BeforePlain returns what ends before a message that is never wrapped. framing is the
// setting for transaction framing.
func (h *History) BeforePlain(message wire.Piece, scope Scope, framing bool) End {
	switch {
	case framing && h.EndsTransaction(message):
		return All
	case scope.IsBoundary(h.from, message.Type):
		return Frame
	case h.from == wire.FromClient:
		return Set // A COPY that failed may never send CopyDone.
	}
	return Nothing
}

// EndsTransaction reports whether a message that this end sends says that no transaction is open.
func (h *History) EndsTransaction(message wire.Piece) bool {
	return h.from.ServerType(message.Type) == wire.ReadyForQuery && string(message.Body) == "I"
}

// ReceivedNotice takes the peer's word that all history has ended. A client then ends its own.
func (h *History) ReceivedNotice() { h.noticed.Store(h.from == wire.FromClient) }

// BeforeSegment returns what ends before the next segment of records.
func (h *History) BeforeSegment() End {
	if h.noticed.Load() && h.noticed.Swap(false) {
		return All
	}
	return Nothing
}
