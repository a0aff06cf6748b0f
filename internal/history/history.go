// Package history says when a sender must stop comparing what it sends with what it sent
// before. That bounds what a length can reveal, which docs/security.md states for users.
//
// With columns, values are compared only within a set. [History.Sending] ends all comparing after a
// statement's result with its pages, a COPY, a replicated transaction, a Query, and the requests up to a
// Sync. Within the last three, package rows gives each table and each statement columns of its own.
// The standard formats know only frames, which end before certain plain messages: [History.BeforePlain].
package history

import (
	"bytes"
	"sync/atomic"

	"github.com/pgpress/pgpress/internal/replication"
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

// A History follows both directions of a connection for one end's sender. The methods with
// Received in their names are for the receiver's goroutine, and the others for the sender's.
type History struct {
	from wire.Direction // of what this end sends

	set   setKind
	cycle int64 // how many ReadyForQuery have been sent
	began int64 // the cycle of the set's first row

	pages   pages
	session session
	noticed atomic.Bool
}

// A setKind is the kind of set that is open.
type setKind uint8

const (
	noSet setKind = iota
	result
	suspended // a result, between two pages
	copyRows
	pipeline // requests that await a Sync
	query
)

// New returns the History of the end that sends in the given direction.
func New(from wire.Direction) *History {
	h := &History{from: from}
	h.pages.init()
	h.session.copy.Store(noCopy)
	return h
}

// BeforePlain returns what ends before a message that is never wrapped. framing is the
// setting for transaction framing.
func (h *History) BeforePlain(message wire.Piece, scope Scope, framing bool) End {
	switch {
	case framing && h.from.ServerType(message.Type) == wire.ReadyForQuery && string(message.Body) == "I":
		return All
	case scope.IsBoundary(h.from, message.Type):
		return Frame
	case h.from == wire.FromClient:
		return Set // A COPY that failed may never send CopyDone.
	}
	return Nothing
}

// BeforeSegment returns what ends before the next segment of records.
func (h *History) BeforeSegment() End {
	if h.noticed.Load() && h.noticed.Swap(false) {
		return All
	}
	return Nothing
}

// Sending takes the first piece of each message that this end sends, wrapped or not, and returns
// what ends before it. A DataRow that follows another may be left out.
func (h *History) Sending(message wire.Piece) End {
	h.session.follow(h.from, message)
	switch {
	case message.Type == wire.CopyData:
		if h.Copy().Content == Changes && replication.IsBoundary(message.Body) {
			h.set = copyRows
			return Set
		}
		return h.enter(copyRows)
	case h.from == wire.FromServer:
		return h.sendingReply(message)
	case inPipeline[message.Type]:
		return h.enter(pipeline)
	case message.Type == wire.Query:
		h.set = query
		return Set
	}
	return h.leave()
}

var inPipeline = wire.Only(wire.Parse, wire.Bind, wire.Describe, wire.Execute, wire.Close, wire.Flush)

// AfterMessage returns what ends once the latest message has been sent whole.
func (h *History) AfterMessage() End {
	if h.set == query {
		return h.leave()
	}
	return Nothing
}

func (h *History) sendingReply(message wire.Piece) End {
	switch message.Type {
	case wire.DataRow:
		if h.set == suspended && h.pages.sameSince(h.began) {
			h.set = result
		}
		if h.set != result {
			h.began = h.cycle
		}
		return h.enter(result)
	case wire.NoticeResponse, wire.NotificationResponse, wire.ParameterStatus:
		return Nothing // These come at any time, and hold no row.
	case wire.ReadyForQuery:
		h.cycle++
	}
	endsPage := message.Type == wire.PortalSuspended ||
		message.Type == wire.CommandComplete && bytes.HasPrefix(message.Body, []byte("FETCH "))
	mayGoOn := h.set == result && endsPage || h.set == suspended && (endsPage || betweenPages[message.Type])
	if mayGoOn && h.pages.sameSince(h.began) {
		h.set = suspended
		return Nothing
	}
	return h.leave()
}

var betweenPages = wire.Only(wire.ReadyForQuery, wire.ParseComplete, wire.BindComplete, wire.CloseComplete,
	wire.ParameterDescription, wire.RowDescription)

// enter goes on with a set of the given kind, or else begins one.
func (h *History) enter(kind setKind) End {
	previous := h.set
	h.set = kind
	if previous == kind || previous == noSet {
		return Nothing
	}
	return Set
}

func (h *History) leave() End {
	h.set = noSet
	return Set
}

// Received takes the first piece of each message that this end receives, wrapped or not,
// before its user sees it. Rows may be left out.
func (h *History) Received(message wire.Piece) {
	h.session.follow(h.from.Opposite(), message)
	if h.from == wire.FromServer {
		h.pages.follow(message)
	}
}

// ReceivedNotice takes the peer's word that all history has ended. A client then ends its own.
func (h *History) ReceivedNotice() { h.noticed.Store(h.from == wire.FromClient) }
