package proxy

import (
	"errors"
	"io"
	"syscall"
	"time"

	"github.com/pgpress/pgpress/internal/wire"
)

// departureGrace is how long a client has to read to the end and leave, once
// the upstream has. Closing while it still sends would reset the connection,
// and could destroy an error on its way.
const departureGrace = 5 * time.Second

// relay carries a session from its first ReadyForQuery to its end.
func (s *session) relay() {
	s.startSending()
	e := s.receive()
	s.closeUpstream()
	if s.client.CloseWrite() == nil {
		select {
		case <-s.sent:
		case <-time.After(departureGrace):
		}
	}
	if e != nil {
		s.finish(e.outcome, e)
	} else {
		s.finish(served, nil)
	}
}

func (s *session) startSending() {
	if s.sent == nil {
		s.sent = make(chan struct{})
		go s.send()
	}
}

// send passes on what the client sends.
func (s *session) send() {
	defer close(s.sent)
	in := newIntake(s.client)
	defer in.release()
	var writeErr error
	for {
		p, err := in.read()
		// An upstream that takes no more may have said why. A client that is
		// busy writing will only read that if its writes complete.
		if writeErr == nil && len(p) > 0 {
			_, writeErr = s.upstream.Write(p)
		}
		if errors.Is(err, io.EOF) {
			s.clientLeft.Store(true)
			_ = s.upstream.CloseWrite() // Replies may still be due.
			return
		} else if err != nil {
			s.sendErr.Store(fromClient(err))
			s.upstream.interrupt()
			return
		}
	}
}

// receive passes on what the upstream sends. It returns nil after a clean end.
func (s *session) receive() *ending {
	in := newIntake(s.upstream)
	defer in.release()
	var position position
	for {
		p, err := in.read()
		if len(p) > 0 {
			if _, err := s.client.Write(p); err != nil {
				return s.blame(fromClient(err))
			}
			position.advance(p)
		}
		if err != nil {
			return s.upstreamEnded(err, position)
		}
	}
}

func (s *session) upstreamEnded(err error, at position) *ending {
	// PostgreSQL resets the connection if it exits with input unread.
	wasDue := at.AtBoundary() && (at.last == wire.ErrorResponse || s.clientLeft.Load())
	if errors.Is(err, io.EOF) && at.AtBoundary() || errors.Is(err, syscall.ECONNRESET) && wasDue {
		return nil
	}
	e := s.blame(fromUpstream(err))
	if at.AtBoundary() {
		_, _ = s.client.Write(e.response()) // The log has it, if the client is gone.
	}
	return e
}

// blame returns the first cause, of which e may only be a consequence.
func (s *session) blame(e *ending) *ending {
	if s.proxy.aborted.Err() != nil {
		return errShutDown
	}
	if first := s.sendErr.Load(); first != nil {
		return first
	}
	return e
}

// A position follows message boundaries, because an error of the proxy's own
// would pass for data anywhere else.
type position struct {
	wire.Scanner
	last byte // the type of the latest message
}

var anyType = wire.AllBut()

func (at *position) advance(p []byte) {
	for len(p) > 0 {
		if at.AtBoundary() {
			if n, last := wire.Span(p, anyType); n > 0 {
				p, at.last = p[n:], last
				continue
			}
		}
		var piece wire.Piece
		piece, p, _ = at.Next(p) // pgwire has refused a bad length by now.
		at.last = piece.Type
	}
}
