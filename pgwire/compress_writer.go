package pgwire

import (
	"cmp"
	"net"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// A CompressWriter is the [Comm] that compresses a server's messages into
// another Comm. It acknowledges the agreement before the first ReadyForQuery,
// follows the connection's settings as they change, and ends frames where the
// format requires. Without a format it passes everything on as it is.
//
// It holds under 2 MiB while a frame is open at the default level, and gives
// that back when the frame ends or has been unused for a few seconds.
type CompressWriter struct {
	packer
	session  *guc.Session
	settings *guc.Settings // as last seen
	encoding encodingSpace

	held    pool.Buffer // whole messages that wait to see the threshold crossed
	counted int64       // bytes towards the threshold
	crossed bool

	wrapping  bool // the current message goes into wrappers
	midstream bool // the current message is incomplete
	idle      bool // the client awaits no reply, and libpq would drop a wrapper
	endDue    bool // the frame ends as soon as a wrapper may be sent
	spent     bool // the one frame before the next boundary has ended
	err       error
}

// NewCompressWriter returns a CompressWriter that writes to next.
func NewCompressWriter(next Comm, agreed *negotiate.Agreement) *CompressWriter {
	l := newLink(false)
	l.agree(agreed.Terms, agreed.Format != negotiate.NoFormat)
	return newCompressWriter(next, l, agreed.Settings)
}

func newCompressWriter(next Comm, l *link, session *guc.Session) *CompressWriter {
	return &CompressWriter{packer: packer{next: next, link: l}, session: session, settings: new(guc.Settings)}
}

// PutMessage implements [Comm]. A message of any size costs bounded memory.
func (w *CompressWriter) PutMessage(typ byte, body []byte) error {
	if w.continuesRun(typ) && w.packRow(typ, body) {
		return nil
	}
	if len(body) > wire.MaxBody {
		return errTooLarge(len(body))
	}
	return w.putPiece(whole(typ, body))
}

// Send is PutMessage for a pgproto3 message. Once warm it does not allocate.
func (w *CompressWriter) Send(msg pgproto3.Message) error { return w.encoding.send(w, msg) }

// Flush implements [Comm].
func (w *CompressWriter) Flush() error {
	if w.err == nil {
		w.err = w.settle(false)
	}
	if w.err == nil {
		w.err = w.next.Flush()
	}
	return w.err
}

// EndFrame implements [Comm]. CompressedData without ScopeAll has one frame for
// each ReadyForQuery, so there the rest of the reply goes plain.
func (w *CompressWriter) EndFrame() error {
	if w.err == nil {
		w.err = w.endFrame()
	}
	if w.err == nil {
		w.err = w.next.EndFrame()
	}
	return w.err
}

// Pending reports whether Flush has anything to write. It asks the next Comm
// too, if that has a Pending method.
func (w *CompressWriter) Pending() bool {
	next, ok := w.next.(interface{ Pending() bool })
	return len(w.held.B) > 0 || len(w.segment.B) > 0 || ok && next.Pending()
}

// Stats may be called at any time, from any goroutine. It counts what was
// received too, once a [Reader] is paired with w.
func (w *CompressWriter) Stats() Stats { return w.link.stats() }

// SetTrace traces w, and the [Reader] paired with it. Call it before either is in use.
func (w *CompressWriter) SetTrace(t Trace) { w.link.setTrace(t) }

// Close gives w's memory to other connections, which otherwise it leaves to the
// garbage collector. It writes nothing, so flush first. The error is always nil.
func (w *CompressWriter) Close() error {
	w.err = cmp.Or(w.err, net.ErrClosed)
	w.crossed = false
	w.held.Release()
	w.abandon()
	return nil
}
