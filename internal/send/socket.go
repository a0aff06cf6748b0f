package send

import (
	"io"
	"net"

	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

const (
	// writeAt is how much a Socket collects before it writes unasked.
	writeAt = 32 << 10
	// copyLimit is the largest body that is copied, to leave in one write with
	// its header.
	copyLimit = 64 << 10
)

// A Socket is the Comm at the bottom. It buffers messages and writes them as they are,
// and keeps the system's queue of unsent bytes short. After a failed write it fails for good.
type Socket struct {
	W       io.Writer
	buffer  pool.Buffer
	backlog backlog
	written int64
	err     error
}

// PutMessage implements Comm.
func (s *Socket) PutMessage(typ byte, body []byte) error { return s.PutPiece(wire.Whole(typ, body)) }

// PutPiece implements StreamComm.
func (s *Socket) PutPiece(piece wire.Piece) error {
	if piece.First {
		if piece.Type == wire.Wrapper {
			s.backlog.wrappers++
		}
		s.buffer.Grow(wire.HeaderSize)
		s.buffer.B = wire.AppendHeader(s.buffer.B, piece.Type, piece.Size)
	}
	if len(piece.Body) > copyLimit {
		return s.WriteBytes(piece.Body)
	}
	s.buffer.Append(piece.Body)
	if len(s.buffer.B) >= writeAt {
		return s.Flush()
	}
	return s.err
}

// PutMessages implements StreamComm.
func (s *Socket) PutMessages(messages []byte) error {
	if len(messages) >= writeAt/2 {
		return s.WriteBytes(messages)
	}
	return s.PutPiece(wire.Piece{Body: messages})
}

// WriteBytes implements StreamComm.
func (s *Socket) WriteBytes(p []byte) error {
	if s.Pending() {
		_ = s.Flush() // The error is kept.
	}
	s.write(p)
	return s.err
}

// Flush implements Comm.
func (s *Socket) Flush() error {
	s.write(s.buffer.B)
	s.buffer.Release()
	return s.err
}

// EndFrame implements Comm. A Socket keeps no history.
func (s *Socket) EndFrame() error { return s.err }

func (s *Socket) write(p []byte) {
	if s.err != nil || len(p) == 0 {
		return
	}
	s.backlog.follow(s.W, len(p))
	n, err := s.W.Write(p)
	s.written += int64(n)
	if err == nil && n < len(p) {
		err = io.ErrShortWrite
	}
	s.err = err
}

// Pending reports whether Flush has anything to write.
func (s *Socket) Pending() bool { return len(s.buffer.B) > 0 }

// Written returns how many bytes W has taken.
func (s *Socket) Written() int64 { return s.written }

// Close drops what is buffered, and makes every later call fail. It does not close W.
func (s *Socket) Close() {
	s.err = net.ErrClosed
	s.buffer.Release()
}
