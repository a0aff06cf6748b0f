package pgwire

import (
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/send"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// A Comm sends protocol messages, like PostgreSQL's PqCommMethods. Comms can be
// stacked. Those in this package serve one goroutine at a time, and after a
// failed write they fail for good.
type Comm interface {
	// PutMessage queues a message. It does not keep body.
	PutMessage(typ byte, body []byte) error
	// Flush returns when all that was put is on the wire and decodable.
	Flush() error
	// EndFrame sees to it that what follows shares no history with what came before.
	EndFrame() error
}

// A CompressWriter is the [Comm] that compresses a server's messages into
// another Comm. It acknowledges the agreement before the first ReadyForQuery,
// follows the connection's settings as they change, and ends frames where the
// format requires. Without a format it passes everything on as it is.
//
// It holds up to 3 MiB while a frame is open at the default level, and gives
// that back when the frame ends or has been unused for a few seconds.
type CompressWriter struct {
	link    *link.Link
	agreed  *negotiate.Agreement // nil on a client
	encoder messageEncoder

	// It is also the sending half of a Conn, which any goroutine may close.
	closing atomic.Bool
	callers atomic.Int32 // of the user's, that hold mu or wait for it
	mu      sync.Mutex
	writer  *send.Writer
	stream  *send.Stream // over writer
	err     error        // the first failure, which is final
}

// NewCompressWriter returns a CompressWriter that writes to next.
func NewCompressWriter(next Comm, agreed *negotiate.Agreement) *CompressWriter {
	w := &CompressWriter{agreed: agreed}
	w.init(next, link.New(link.Server))
	w.link.Agree(agreed.Terms, agreed.Format != negotiate.NoFormat)
	w.writer.SetSession(agreed.Settings)
	return w
}

func (w *CompressWriter) init(next Comm, l *link.Link) {
	w.link = l
	w.writer = send.NewWriter(next, l, nil)
	w.stream = send.NewStream(w.writer)
}

// lock returns an error, and does not lock, if nothing more can be sent. It counts the
// caller even while it waits, so that Conn.Close interrupts the flush that it waits for.
func (w *CompressWriter) lock() error {
	w.callers.Add(1)
	if w.closing.Load() {
		w.callers.Add(-1)
		return net.ErrClosed
	}
	w.mu.Lock()
	err := w.err
	if w.closing.Load() {
		err = net.ErrClosed
	}
	if err != nil {
		w.unlock()
	}
	return err
}

func (w *CompressWriter) unlock() {
	w.callers.Add(-1)
	w.mu.Unlock()
}

// do runs a step under the lock, and keeps its error.
func (w *CompressWriter) do(step func() error) error {
	if err := w.lock(); err != nil {
		return err
	}
	defer w.unlock()
	w.err = step()
	return w.err
}

// PutMessage implements [Comm]. A message of any size costs bounded memory.
func (w *CompressWriter) PutMessage(typ byte, body []byte) error {
	if len(body) > wire.MaxBody {
		return errTooLarge(len(body))
	}
	return w.do(func() error { return w.stream.PutMessage(typ, body) })
}

// Send is PutMessage for a pgproto3 message. Once warm it does not allocate.
func (w *CompressWriter) Send(msg pgproto3.Message) error { return w.encoder.send(w, msg) }

// Flush implements [Comm].
func (w *CompressWriter) Flush() error { return w.do(w.stream.Flush) }

// EndFrame implements [Comm]. Standard CompressedData has one frame for each
// ReadyForQuery, so there the rest of the reply goes plain. A call before
// ReadyForQuery also keeps the client's next request apart from the earlier ones.
func (w *CompressWriter) EndFrame() error { return w.do(w.stream.EndFrame) }

// Pending reports whether Flush has anything to write. It asks the next Comm
// too, if that has a Pending method.
func (w *CompressWriter) Pending() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.writer.Pending()
}

// Stats may be called at any time, from any goroutine. It counts what was
// received too, once a [Reader] is paired with w.
func (w *CompressWriter) Stats() Stats { return statsOf(w.link) }

// SetTrace traces w, and the [Reader] paired with it. Call it before either is in use.
func (w *CompressWriter) SetTrace(t Trace) { w.link.SetTrace(t.Writer, t.Regress) }

// Close gives w's memory to other connections, which otherwise it leaves to the
// garbage collector. It writes nothing, so flush first. The error is always nil.
func (w *CompressWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = net.ErrClosed
	w.stream.Close()
	return nil
}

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

// A messageEncoder encodes pgproto3 messages on their way to a Comm.
type messageEncoder struct {
	buffer  pool.Buffer
	largest int // message so far
}

func (e *messageEncoder) send(to Comm, msg pgproto3.Message) error {
	const maxBorrowed = 256 << 10
	e.buffer.Grow(max(min(e.largest, maxBorrowed), 1))
	defer e.buffer.Release()
	encoded, err := msg.Encode(e.buffer.B)
	if err != nil {
		return err
	}
	typ, body, rest, ok := wire.Cut(encoded)
	if !ok || len(rest) > 0 {
		return fmt.Errorf("%T is not a typed protocol message", msg)
	}
	e.largest = max(e.largest, len(encoded))
	return to.PutMessage(typ, body)
}

func errTooLarge(size int) error {
	return fmt.Errorf("a message of %d bytes is too large for the protocol", size)
}
