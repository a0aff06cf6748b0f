package pgwire

import (
	"io"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

const (
	// sendAt is how much a SocketWriter collects before it writes unasked.
	sendAt = 32 << 10
	// copyLimit is the largest body that is copied, to leave in one write with
	// its header. Every wrapper is smaller.
	copyLimit = 192 << 10
)

// A SocketWriter is the [Comm] at the bottom of the stack. It buffers messages
// and writes them as they are. Once flushed it holds at most 2 KiB.
type SocketWriter struct {
	w        io.Writer
	buffer   pool.Buffer
	encoding encodingSpace
	written  int64
	err      error
}

// NewSocketWriter returns a SocketWriter that writes to w, usually a net.Conn.
func NewSocketWriter(w io.Writer) *SocketWriter { return &SocketWriter{w: w} }

// PutMessage implements [Comm].
func (s *SocketWriter) PutMessage(typ byte, body []byte) error {
	if len(body) > wire.MaxBody {
		return errTooLarge(len(body))
	}
	return s.putPiece(whole(typ, body))
}

// Send is PutMessage for a pgproto3 message. Once warm it does not allocate.
func (s *SocketWriter) Send(msg pgproto3.Message) error { return s.encoding.send(s, msg) }

func (s *SocketWriter) putPiece(piece wire.Piece) error {
	if piece.First {
		s.buffer.Grow(wire.HeaderSize)
		s.buffer.B = wire.AppendHeader(s.buffer.B, piece.Type, piece.Size)
	}
	return s.putBytes(piece.Body)
}

func (s *SocketWriter) putBytes(p []byte) error {
	if len(p) > copyLimit {
		s.writeBuffer()
		s.write(p)
	} else if s.buffer.Append(p); len(s.buffer.B) >= sendAt {
		s.writeBuffer()
	}
	return s.err
}

// Flush implements [Comm].
func (s *SocketWriter) Flush() error {
	s.writeBuffer()
	s.buffer.Release()
	return s.err
}

// EndFrame implements [Comm]. Plain messages have no history, so it does nothing.
func (s *SocketWriter) EndFrame() error { return s.err }

// Pending reports whether Flush has anything to write.
func (s *SocketWriter) Pending() bool { return len(s.buffer.B) > 0 }

func (s *SocketWriter) writeBuffer() {
	s.write(s.buffer.B)
	s.buffer.B = s.buffer.B[:0]
}

func (s *SocketWriter) write(p []byte) {
	if s.err != nil || len(p) == 0 {
		return
	}
	var n int
	n, s.err = s.w.Write(p)
	if s.written += int64(n); s.err == nil && n < len(p) {
		s.err = io.ErrShortWrite
	}
}
