package pgwire

import (
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/send"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// A CompressWriter is the [Comm] that compresses a server's messages into
// another Comm. It acknowledges the agreement before the first ReadyForQuery,
// follows the connection's settings as they change, and ends frames where the
// format requires. Without a format it passes everything on as it is.
//
// It holds up to 3 MiB while a frame is open at the default level, and gives
// that back when the frame ends or has been unused for a few seconds.
type CompressWriter struct {
	agreed  *negotiate.Agreement
	link    *link.Link
	writer  *send.Writer
	encoder messageEncoder
	latest  byte // the type of the latest message
}

// NewCompressWriter returns a CompressWriter that writes to next.
func NewCompressWriter(next Comm, agreed *negotiate.Agreement) *CompressWriter {
	l := link.New(link.Server)
	l.Agree(agreed.Terms, agreed.Format != negotiate.NoFormat)
	return &CompressWriter{agreed: agreed, link: l, writer: send.NewWriter(next, l, agreed.Settings)}
}

// PutMessage implements [Comm]. A message of any size costs bounded memory.
func (w *CompressWriter) PutMessage(typ byte, body []byte) error {
	if len(body) > wire.MaxBody {
		return errTooLarge(len(body))
	}
	w.latest = typ
	return w.writer.PutMessage(typ, body)
}

// Send is PutMessage for a pgproto3 message. Once warm it does not allocate.
func (w *CompressWriter) Send(msg pgproto3.Message) error { return w.encoder.send(w, msg) }

// Flush implements [Comm].
func (w *CompressWriter) Flush() error { return w.writer.Flush() }

// EndFrame implements [Comm]. Standard CompressedData has one frame for each
// ReadyForQuery, so there the rest of the reply goes plain. A call before
// ReadyForQuery also keeps the client's next request apart from the earlier ones.
func (w *CompressWriter) EndFrame() error { return w.writer.EndFrame() }

// Pending reports whether Flush has anything to write. It asks the next Comm
// too, if that has a Pending method.
func (w *CompressWriter) Pending() bool { return w.writer.Pending() }

// Stats may be called at any time, from any goroutine. It counts what was
// received too, once a [Reader] is paired with w.
func (w *CompressWriter) Stats() Stats { return statsOf(w.link) }

// SetTrace traces w, and the [Reader] paired with it. Call it before either is in use.
func (w *CompressWriter) SetTrace(t Trace) { w.link.SetTrace(t.Writer, t.Regress) }

// Close gives w's memory to other connections, which otherwise it leaves to the
// garbage collector. It writes nothing, so flush first. The error is always nil.
func (w *CompressWriter) Close() error {
	w.writer.Close()
	return nil
}
