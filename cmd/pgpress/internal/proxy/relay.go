package proxy

import (
	"errors"
	"io"
	"syscall"

	"github.com/pgpress/pgpress/internal/wire"
)

// relay carries a session from its first ReadyForQuery to its end.
func (s *session) relay() {
	s.proxy.watchdog.add(s)
	s.startSending()
	e := s.receive()
	s.noteUpstreamEnded()
	s.closeUpstream()

	// Closing while the client still sends would reset the connection, and
	// destroy the rows and the error that are on their way. So the client
	// leaves first, unless the watchdog gives up on it.
	_ = s.client.CloseWrite()
	<-s.sendingEnded
	s.proxy.watchdog.remove(s)

	switch {
	case e != nil:
		s.finish(e.outcome, e)
	case s.cause.Load() == errEndUnread:
		s.finish(errEndUnread.outcome, errEndUnread)
	default:
		s.finish(served, nil)
	}
}

func (s *session) startSending() {
	if s.sendingEnded == nil {
		s.sendingEnded = make(chan struct{})
		go s.send()
	}
}

// batchSize is the most to write at once to the leg that the role compresses.
func (s *session) batchSize(compressedBy Role) int {
	if s.proxy.cfg.Role == compressedBy {
		return compressedBatchSize
	}
	return plainBatchSize
}

// send passes on what the client sends.
func (s *session) send() {
	defer close(s.sendingEnded)
	in := newIntake(s.client, s.clientSocket, s.upstream.socket, s.batchSize(Connect))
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
			s.clientIsDone.Store(true)
			_ = s.upstream.CloseWrite() // Replies may still be due.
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
	in := newIntake(s.upstream, s.upstream.socket, s.clientSocket, s.batchSize(Serve))
	defer in.release()
	for {
		batch, err := in.read()
		if !s.activity.noteReplies(batch) {
			return s.sayDismissed()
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
			return s.explainEnd(err, &s.activity.replies)
		}
	}
}

// explainEnd returns nil if the upstream has ended in order. Otherwise it tells
// the client why, unless that would pass for the rest of a message.
func (s *session) explainEnd(err error, position *wire.Scanner) *ending {
	if !position.AtBoundary() {
		return s.firstCause(fromUpstream(err))
	}
	// PostgreSQL resets the connection if it exits with input unread.
	wasExpected := position.Last() == wire.ErrorResponse || s.clientIsDone.Load()
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) && wasExpected {
		return nil
	}
	e := s.firstCause(fromUpstream(err))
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
