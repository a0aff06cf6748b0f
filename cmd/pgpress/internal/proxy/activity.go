package proxy

import (
	"iter"
	"sync"
	"time"

	"github.com/pgpress/pgpress/internal/wire"
)

const (
	// firstRequestGrace is how long a client that has just logged in counts as
	// busy. To dismiss it before its first request would be to refuse its login.
	firstRequestGrace = time.Second

	functionCall = 'F'
	statusIdle   = 'I' // in ReadyForQuery
)

var (
	// These neither begin nor end a request.
	neutralRequests = wire.Only(wire.CopyData, wire.Flush, wire.PasswordMessage)
	allButReady     = wire.AllBut(wire.ReadyForQuery)
)

// An activity follows both directions of a session, to know when it is between
// transactions. The latest ReadyForQuery alone does not tell: a client may have
// sent further requests without waiting for it.
type activity struct {
	mu sync.Mutex
	// Each direction moves its own scanner, and so may read that one without the lock.
	requests, replies wire.Scanner

	firstRequestBy time.Time // zero once there has been a request
	unanswered     int       // the ReadyForQuery messages that are due
	trailingSyncs  int       // those that followed the latest other request
	awaitsSync     bool      // an extended query has begun, and has no Sync yet
	inTransaction  bool      // by the latest ReadyForQuery
	dismissed      bool      // nothing more may pass, in either direction
}

func (a *activity) noteLogin() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.firstRequestBy = time.Now().Add(firstRequestGrace)
}

// noteRequests takes what the client has sent, and reports whether it may pass.
func (a *activity) noteRequests(batch []byte) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.dismissed {
		return false
	}
	for piece := range piecesExcept(&a.requests, batch, neutralRequests) {
		if piece.First {
			a.noteRequest(piece.Type)
		}
	}
	return true
}

func (a *activity) noteRequest(kind byte) {
	a.firstRequestBy = time.Time{}
	switch kind {
	case wire.Sync:
		a.unanswered++
		a.trailingSyncs++
		a.awaitsSync = false
		return
	case wire.Query, functionCall:
		a.unanswered++
		a.awaitsSync = false
	case wire.CopyDone, wire.CopyFail:
		// The server ignores a Sync during COPY, and libpq sends one with every Execute.
		a.unanswered = max(0, a.unanswered-a.trailingSyncs)
		a.awaitsSync = a.awaitsSync || a.trailingSyncs > 0
	default:
		a.awaitsSync = true
	}
	a.trailingSyncs = 0
}

// noteReplies takes what the upstream has sent, and reports whether it may pass.
func (a *activity) noteReplies(batch []byte) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.dismissed {
		return false
	}
	for piece := range piecesExcept(&a.replies, batch, allButReady) {
		if len(piece.Body) > 0 && piece.Last {
			a.unanswered = max(0, a.unanswered-1)
			a.inTransaction = piece.Body[0] != statusIdle
		}
	}
	return true
}

// dismissIfIdle reports whether the session was between transactions, and is now dismissed.
func (a *activity) dismissIfIdle() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	isInMessage := !a.requests.AtBoundary() || !a.replies.AtBoundary()
	isInRequest := a.unanswered > 0 || a.awaitsSync || time.Now().Before(a.firstRequestBy)
	if isInMessage || isInRequest || a.inTransaction {
		return false
	}
	a.dismissed = true
	return true
}

// piecesExcept moves the scanner through the batch, and yields the pieces of the
// messages whose types are not in the set.
func piecesExcept(scanner *wire.Scanner, batch []byte, skipped *wire.TypeSet) iter.Seq[wire.Piece] {
	return func(yield func(wire.Piece) bool) {
		for len(batch) > 0 {
			// pgwire has refused a bad length by now.
			piece, rest, _ := scanner.Next(batch[scanner.Span(batch, skipped):])
			batch = rest
			isPiece := piece.First || len(piece.Body) > 0
			if isPiece && !skipped[piece.Type] && !yield(piece) {
				return
			}
		}
	}
}
