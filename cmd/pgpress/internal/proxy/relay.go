package proxy

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/pgpress/pgpress/internal/send"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// relay carries a session from its first ReadyForQuery to its end.
func (s *session) relay() {
	s.proxy.watchdog.add(s)
	s.shortenQueue()
	s.startSending()
	e := s.receive()
	s.noteUpstreamEnded()
	s.closeUpstream()

	_ = s.client.CloseWrite()
	isDelivered := s.awaitDelivery()
	switch {
	case e != nil:
	case s.cause.Load() == errStalled, s.proxy.aborted.Err() != nil:
		e = s.firstCause(nil)
	case !isDelivered && s.clientLeftEarly.Load():
		e = errClientGone
	}
	s.awaitDeparture()
	s.proxy.watchdog.remove(s)

	if e != nil {
		s.finish(e.outcome, e)
	} else {
		s.finish(served, nil)
	}
}

// shortenQueue keeps the plain leg from adding megabytes to what waits for a slow reader.
func (s *session) shortenQueue() {
	const unsent = 256 << 10
	switch {
	case s.stats().Format == negotiate.NoFormat:
	case s.proxy.cfg.Role == Connect:
		send.LimitUnsent(s.clientSocket, unsent)
	default:
		send.LimitUnsent(s.upstream.socket, unsent)
	}
}

// awaitDelivery waits until the client's system has all that was written, and returns
// false if it never will. A closed socket would lose the rest as soon as the client
// sent anything. No system call waits for this.
func (s *session) awaitDelivery() bool {
	began := time.Now()
	for pause := time.Millisecond; s.clientSocket.hasBacklog(); pause = min(2*pause, s.proxy.cfg.watchPeriod) {
		if s.clientSocket.isDisconnected() {
			return !s.clientSocket.hasBacklog()
		}
		// This client sends no more, and has no more left than PostgreSQL itself leaves to the system.
		if s.clientIsPlain() && s.clientIsDone.Load() && time.Since(began) > lastWordGrace {
			break
		}
		time.Sleep(pause)
	}
	return true
}

func (s *session) clientIsPlain() bool { return s.client.Stats().Format == negotiate.NoFormat }

// awaitDeparture lets the client close first. Otherwise its next message is answered
// with a reset, on which some systems discard what it has not read. A plain client
// runs that risk with PostgreSQL too, but a compressed one may hold a whole result unread.
func (s *session) awaitDeparture() {
	if s.clientIsPlain() {
		_ = s.client.SetReadDeadline(time.Now().Add(s.proxy.cfg.departureGrace))
	}
	// A drain cannot wait for a pool, which looks at an idle connection only when it next needs one.
	defer context.AfterFunc(s.proxy.draining, func() { _ = s.client.SetReadDeadline(time.Now().Add(lastWordGrace)) })()
	<-s.sendingEnded
}

func (s *session) startSending() {
	if s.sendingEnded == nil {
		s.sendingEnded = make(chan struct{})
		go s.send()
	}
}

// batchSize is the most to write at once to the leg that the role compresses.
func (s *session) batchSize(compressedBy Role, to *socket) int {
	if s.proxy.cfg.Role == compressedBy && !to.window.IsShared {
		return compressedBatchSize
	}
	return plainBatchSize
}

// send passes on what the client sends.
func (s *session) send() {
	defer close(s.sendingEnded)
	in := newIntake(&s.client, s.clientSocket, s.upstream.socket, s.batchSize(Connect, s.upstream.socket))
	defer in.release()
	var writeErr error
	for {
		batch, err := in.read()
		mayPass := s.activity.noteRequests(batch)
		if s.activity.requests.Last() == wire.Terminate {
			s.clientIsDone.Store(true)
		}
		// An upstream that takes no more may have said why. A client that is
		// busy writing will only read that if its writes complete.
		if mayPass && writeErr == nil && len(batch) > 0 && !s.isDrainingUpstream() {
			_, writeErr = s.upstream.Write(batch)
		}
		if errors.Is(err, io.EOF) {
			s.clientLeftEarly.Store(s.activity.isLeftUnfinished())
			s.clientIsDone.Store(true)
			send.LimitUnsent(s.clientSocket, 0) // The session can end once the system has the rest.
			_ = s.upstream.CloseWrite()         // Replies may still be due.
			return
		}
		if err != nil {
			s.dropUpstream(fromClient(err))
			return
		}
	}
}

// isDrainingUpstream reports whether the upstream has ended, and its last data is
// still waiting for a slow client. Its system would answer any message with a
// reset, and discard that data.
func (s *session) isDrainingUpstream() bool {
	isClientBehind := s.clientSocket.isWriting() && !s.clientSocket.hasRoom()
	return isClientBehind && s.upstream.socket.peerHasEnded()
}

// receive passes on what the upstream sends. It returns nil after a clean end.
func (s *session) receive() *ending {
	in := newIntake(s.upstream, s.upstream.socket, s.clientSocket, s.batchSize(Serve, s.clientSocket))
	defer in.release()
	for {
		batch, err := in.read()
		if !s.activity.noteReplies(batch) {
			_, _ = s.client.Write(errShutDown.response()) // The log has it, if the client is gone.
			return errShutDown
		}
		// This comes before the write, or a quick client would always have begun its next transaction.
		s.dismissIfDue()
		if len(batch) > 0 {
			if _, err := s.client.Write(batch); err != nil {
				s.dropUpstream(fromClient(err))
				return s.firstCause(nil)
			}
		}
		if err != nil {
			return s.explainEnd(err)
		}
	}
}

// explainEnd returns nil if the upstream has ended in order. If it closed, the client
// sees just that. Otherwise the client is told why, unless that would pass for the
// rest of a message.
func (s *session) explainEnd(err error) *ending {
	if !s.activity.replies.AtBoundary() {
		return s.firstCause(fromUpstream(err))
	}
	// PostgreSQL resets the connection if it exits with input unread.
	clientIsDone := s.clientIsDone.Load()
	wasExpected := s.activity.replies.Last() == wire.ErrorResponse || clientIsDone
	if errors.Is(err, io.EOF) || errors.Is(err, errConnectionReset) && wasExpected {
		return s.activity.judgeEnd(clientIsDone)
	}
	e := s.firstCause(fromUpstream(err))
	if e == errShutDown && s.activity.isLeftUnfinished() {
		e = errShutDownMidway
	}
	_, _ = s.client.Write(e.response()) // The log has it, if the client is gone.
	return e
}

// dropUpstream ends the upstream's leg because the client's has failed. It
// passes the failure on as a reset, which reaches a backend that is not reading.
func (s *session) dropUpstream(cause *ending) {
	s.cause.CompareAndSwap(nil, cause)
	s.upstream.socket.reset()
}

// firstCause returns what ended the session, of which e may only be a consequence.
func (s *session) firstCause(e *ending) *ending {
	if s.proxy.aborted.Err() != nil {
		return errShutDown
	}
	if first := s.cause.Load(); first != nil {
		return first
	}
	return e
}

// noteUpstreamEnded frees the session's slot, since it has no backend any more.
func (s *session) noteUpstreamEnded() {
	s.phase.store(upstreamEnded)
	s.releaseSlot()
}
