// Package send is the sending pipeline. A Stream cuts bytes into messages, the
// Writer routes each message, the packer gathers those to be compressed into
// segments, and the encoder turns each segment into a wrapper for a Sink.
package send

import (
	"cmp"
	"net"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/wire"
)

// A Sink takes messages, plain ones and wrappers, on their way to the peer.
type Sink interface {
	// Put does not keep the piece's body. A message comes in several pieces only
	// if it was given to the Writer so.
	Put(piece wire.Piece) error
	// PutMessages takes a segment of whole messages.
	PutMessages(s wire.Segment) error
	Flush() error
	// NoteRatio tells what a bulk segment that is about to be put was compressed to.
	NoteRatio(plainSize, wireSize int)
}

// A Writer compresses one direction of a connection into a Sink. It serves one
// goroutine at a time, and after an error it fails for good.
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
func NewWriter(sink Sink, l *link.Link, session *guc.Session) *Writer {
	w := &Writer{link: l, session: session}
	w.packer.sink = sink
	w.packer.link = l
	return w
}

// Put takes a message, whole or piece by piece. It does not keep the body.
func (w *Writer) Put(piece wire.Piece) error {
	if w.err == nil {
		w.err = w.put(piece)
	}
	return w.err
}

// Flush returns when all that was put is on the wire and decodable.
func (w *Writer) Flush() error {
	if w.err == nil {
		w.err = w.endRun(keepFrame)
	}
	if w.err == nil {
		w.err = w.packer.sink.Flush()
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
	return w.err
}

// Pending reports whether the Writer holds messages that the Sink has not seen.
func (w *Writer) Pending() bool { return w.held.size() > 0 || w.packer.segment.size() > 0 }

// Close gives back the Writer's memory, and writes nothing.
func (w *Writer) Close() {
	w.err = cmp.Or(w.err, net.ErrClosed)
	w.held.release()
	w.packer.close()
}
