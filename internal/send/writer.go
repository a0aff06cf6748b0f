// Package send is the sending pipeline. A Stream cuts bytes into messages, the Writer routes
// each message, and the packer gathers those to be compressed into segments. The encoder follows
// a plan to turn each segment into a wrapper for the next Comm, which in the end is a Socket.
package send

import (
	"cmp"
	"net"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/wire"
)

// A Writer is the Comm that compresses one direction of a connection into the next
// Comm. It serves one goroutine at a time, and after an error it fails for good.
type Writer struct {
	link     *link.Link
	session  *guc.Session
	settings *guc.Settings // as last seen
	rules    *format.Rules // nil while this direction is not compressed
	packer   packer

	run     run
	counted int64         // bytes towards the threshold
	held    segmentBuffer // the messages that wait to see the threshold crossed
	client  clientState
	// justEndedFrame means that no message has come since EndFrame.
	justEndedFrame bool
	err            error
}

// NewWriter returns a Writer that follows the link's terms and the session's settings.
// The session may be nil until the link has terms.
func NewWriter(next Comm, l *link.Link, session *guc.Session) *Writer {
	w := &Writer{link: l, session: session}
	w.packer.next = next
	w.packer.link = l
	return w
}

// SetSession gives the Writer the session that it lacked during the startup.
func (w *Writer) SetSession(session *guc.Session) { w.session = session }

// PutMessage implements Comm.
func (w *Writer) PutMessage(typ byte, body []byte) error { return w.Put(wire.Whole(typ, body)) }

// WriteBytes flushes, and passes p on without looking at it or counting it. It is for what is
// no message, and for a direction that is not compressed. The next Comm must be a StreamComm.
func (w *Writer) WriteBytes(p []byte) error {
	if w.err == nil {
		w.err = w.endRun(history.Nothing)
	}
	if w.err == nil {
		w.err = writeBytes(w.packer.next, p)
	}
	return w.err
}

// Put takes a message, whole or piece by piece. It does not keep the body. For pieces,
// the next Comm must be a StreamComm.
func (w *Writer) Put(piece wire.Piece) error {
	if w.err == nil {
		w.err = w.put(piece)
	}
	return w.err
}

// Flush returns when all that was put is on the wire and decodable, except perhaps the
// last segment of an unfinished request.
func (w *Writer) Flush() error {
	if w.err == nil && !w.packer.holdsOnlyPartOfRequest() {
		w.err = w.endRun(history.Nothing)
	}
	if w.err == nil {
		w.err = w.packer.next.Flush()
	}
	return w.err
}

// EndFrame sees to it that what follows shares no history with what came before.
// It must not be called inside a message.
func (w *Writer) EndFrame() error {
	// A receiver refuses a long run of wrappers that only end frames.
	if w.err == nil && !w.justEndedFrame {
		w.err = w.endFrame()
		w.justEndedFrame = true
	}
	if w.err == nil {
		w.err = w.packer.next.EndFrame()
	}
	return w.err
}

// Pending reports whether Flush has anything to write. It asks the next Comm too, if that can tell.
func (w *Writer) Pending() bool {
	next, ok := w.packer.next.(interface{ Pending() bool })
	return w.held.size() > 0 || w.packer.segment.size() > 0 || ok && next.Pending()
}

// Close gives back the Writer's memory, and writes nothing.
func (w *Writer) Close() {
	w.err = cmp.Or(w.err, net.ErrClosed)
	w.held.release()
	w.packer.close()
}
