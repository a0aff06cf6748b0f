package proxy

import (
	"bytes"
	"sync"
	"time"

	"github.com/pgpress/pgpress/internal/wire"
)

const (
	// firstRequestGrace is how long a client that has just logged in counts as
	// busy. To dismiss it before its first request would be to refuse its login.
	firstRequestGrace = time.Second
	// maxHead is how much of a reply is looked at. An error has its SQLSTATE within that.
	maxHead = 128

	statusIdle = 'I' // in ReadyForQuery
)

var (
	// These neither begin nor end a request.
	neutralRequests = wire.Only(wire.CopyData, wire.CopyDone, wire.CopyFail, wire.Flush, wire.PasswordMessage)
	// These say only that the server is at work on a request.
	routineReplies = wire.AllBut(wire.ReadyForQuery, wire.ErrorResponse, wire.CopyBothResponse,
		wire.ParameterStatus, wire.NoticeResponse, wire.NotificationResponse)
)

// An activity follows both directions of a session, to know when it is between
// transactions and whether it ended in order. The latest ReadyForQuery alone does
// not tell: a client may have sent further requests without waiting for it.
//
// A request is a Query, a FunctionCall, or extended messages up to their Sync. Its
// answer is a ReadyForQuery with some other reply before it. A Sync by itself and
// a ReadyForQuery by itself are not counted: the server ignores a Sync during COPY,
// and after a COPY that failed nobody can tell which ones it ignored.
type activity struct {
	mu sync.Mutex
	// Each direction moves its own scanner, and so may read that one without the lock.
	requests, replies wire.Scanner
	head              []byte // of the latest reply that is not routine
	onParameter       func(status []byte)

	firstRequestBy time.Time // zero once there has been a request
	unanswered     int
	awaitsSync     bool // an extended query has begun, and has no Sync yet
	isAnswering    bool // a reply has come since the latest ReadyForQuery
	inTransaction  bool // by the latest ReadyForQuery
	isReplicating  bool // from CopyBothResponse to ReadyForQuery
	dismissed      bool // nothing more may pass, in either direction
}

func (a *activity) noteLogin(onParameter func(status []byte)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.onParameter = onParameter
	a.firstRequestBy = time.Now().Add(firstRequestGrace)
}

// noteRequests takes what the client has sent, and reports whether it may pass.
func (a *activity) noteRequests(batch []byte) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(batch) > 0 && !a.dismissed {
		var piece wire.Piece // pgwire has refused a bad length by now.
		piece, batch, _ = a.requests.Next(batch[a.requests.Span(batch, neutralRequests):])
		if piece.First && !neutralRequests[piece.Type] {
			a.noteRequest(piece.Type)
		}
	}
	return !a.dismissed
}

func (a *activity) noteRequest(kind byte) {
	a.firstRequestBy = time.Time{}
	switch kind {
	case wire.Query, wire.FunctionCall:
		a.unanswered++
		a.awaitsSync = false
	case wire.Sync:
		if a.awaitsSync {
			a.unanswered++
		}
		a.awaitsSync = false
	case wire.Terminate:
	default:
		a.awaitsSync = true
	}
}

// noteReplies takes what the upstream has sent, and reports whether it may pass.
func (a *activity) noteReplies(batch []byte) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(batch) > 0 && !a.dismissed {
		skipped := a.replies.Span(batch, routineReplies)
		var piece wire.Piece
		piece, batch, _ = a.replies.Next(batch[skipped:])
		if skipped > 0 || piece.First && routineReplies[piece.Type] {
			a.isAnswering = true
		}
		if routineReplies[piece.Type] {
			continue
		}
		if piece.First {
			a.head = a.head[:0]
		}
		a.head = append(a.head, piece.Body[:min(len(piece.Body), maxHead-len(a.head))]...)
		if piece.Last {
			a.noteReply(piece.Type)
		}
	}
	return !a.dismissed
}

func (a *activity) noteReply(kind byte) {
	switch kind {
	case wire.ErrorResponse:
		a.isAnswering = true
	case wire.ParameterStatus:
		a.onParameter(a.head)
	case wire.CopyBothResponse:
		a.isReplicating = true
	case wire.ReadyForQuery:
		if a.isAnswering {
			a.unanswered = max(0, a.unanswered-1)
		}
		a.isAnswering = false
		a.isReplicating = false
		a.inTransaction = !bytes.Equal(a.head, []byte{statusIdle})
	}
}

// dismissIfIdle reports whether the session was between transactions, and is now dismissed.
func (a *activity) dismissIfIdle() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.isBusy() || !a.replies.AtBoundary() || time.Now().Before(a.firstRequestBy) {
		return false
	}
	a.dismissed = true
	return true
}

// isBusy needs the lock.
func (a *activity) isBusy() bool {
	return a.unanswered > 0 || a.awaitsSync || a.inTransaction || !a.requests.AtBoundary()
}

// isLeftUnfinished reports, when the client stops sending, whether it has
// neither sent Terminate nor seen its work through.
func (a *activity) isLeftUnfinished() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.requests.Last() != wire.Terminate && a.isBusy()
}

// judgeEnd says what is wrong, if anything, when the upstream stops sending after a whole message.
func (a *activity) judgeEnd(clientIsDone bool) *ending {
	a.mu.Lock()
	defer a.mu.Unlock()
	hasTerminated := a.requests.Last() == wire.Terminate
	switch last := a.replies.Last(); {
	case clientIsDone && !hasTerminated && a.isBusy():
		return errClientGone
	case last == wire.ErrorResponse && bytes.Contains(a.head, []byte("\x00C08")):
		return errUpstreamBroke // SQLSTATE class 08, as from a serve that has lost its own upstream
	case last == wire.ErrorResponse,
		clientIsDone && a.unanswered == 0,
		// Replication ends with no ReadyForQuery, from either side.
		a.isReplicating && (hasTerminated || last == wire.CommandComplete):
		return nil
	}
	return errUpstreamGone
}
