package pgwire

import (
	"io"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/send"
	"github.com/pgpress/pgpress/internal/wire"
)

// A SocketWriter is the [Comm] at the bottom of the stack. It buffers messages
// and writes them as they are. Once flushed it holds at most 2 KiB.
type SocketWriter struct {
	// Its methods for speed stay hidden, or a Comm that embeds a SocketWriter
	// would inherit them and be passed by.
	socket  send.Socket
	encoder messageEncoder
}

// NewSocketWriter returns a SocketWriter that writes to w, usually a net.Conn. So that
// compressed rows do not pile up in a TCP socket, it looks for one beneath w, through
// any layer that has a NetConn method as a *tls.Conn does.
func NewSocketWriter(w io.Writer) *SocketWriter { return &SocketWriter{socket: send.Socket{W: w}} }

// PutMessage implements [Comm].
func (s *SocketWriter) PutMessage(typ byte, body []byte) error {
	if len(body) > wire.MaxBody {
		return errTooLarge(len(body))
	}
	return s.socket.PutMessage(typ, body)
}

// Send is PutMessage for a pgproto3 message. Once warm it does not allocate.
func (s *SocketWriter) Send(msg pgproto3.Message) error { return s.encoder.send(s, msg) }

// Flush implements [Comm].
func (s *SocketWriter) Flush() error { return s.socket.Flush() }

// EndFrame implements [Comm]. Plain messages have no history, so it does nothing.
func (s *SocketWriter) EndFrame() error { return s.socket.EndFrame() }

// Pending reports whether Flush has anything to write.
func (s *SocketWriter) Pending() bool { return s.socket.Pending() }
