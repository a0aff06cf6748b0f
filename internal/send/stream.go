package send

import (
	"cmp"
	"errors"

	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// A Stream takes plain protocol bytes that are cut anywhere, and gives the messages
// in them to a Writer over a StreamComm. Messages of up to wire.WholeLimit bytes reach
// the Writer whole, however they were cut.
type Stream struct {
	// MergeCopyData joins short CopyData messages where each would need a wrapper.
	MergeCopyData bool

	writer  *Writer
	link    *link.Link
	scanner wire.Scanner
	latest  byte // the type of the latest message
	message messageState
	partial pool.Buffer // the body so far of a message that is being collected
	merged  pool.Buffer // the body so far of a merged CopyData

	awaited         bool // the peer may be waiting for a message that has not been flushed
	pendingFrameEnd bool // EndFrame was called inside a message
}

// A messageState says where the bytes of an unfinished message go.
type messageState uint8

const (
	collecting messageState = iota // into partial, until it is whole
	streaming                      // to the Writer, piece by piece
	straight                       // through the Writer, unread
)

// NewStream returns a Stream that stands at the start of a message.
func NewStream(w *Writer) *Stream { return &Stream{writer: w, link: w.link} }

// Write takes all of p, and does not keep it.
func (s *Stream) Write(p []byte) error {
	defer func() { s.latest = s.scanner.Last() }()
	if s.goesStraight() {
		return s.writeStraight(p)
	}
	for len(p) > 0 {
		piece, rest, err := s.scanner.Next(p)
		if err == nil {
			err = s.collect(piece)
		}
		if err != nil {
			return err
		}
		p, err = s.putRows(rest)
		if err != nil {
			return err
		}
	}
	return nil
}

var errInsideMessage = errors.New("a message was put while another is half written")

// PutMessage takes a whole message, between two others.
func (s *Stream) PutMessage(typ byte, body []byte) error {
	if !s.scanner.AtBoundary() {
		return errInsideMessage
	}
	s.latest = typ
	return s.writer.Put(wire.Whole(typ, body))
}

// goesStraight reports whether this direction is known not to be compressed.
func (s *Stream) goesStraight() bool {
	if !s.scanner.AtBoundary() {
		return s.message == straight
	}
	s.message = collecting
	return s.link.Status().Send == nil && s.link.Phase() == link.Ready
}

func (s *Stream) writeStraight(p []byte) error {
	s.message = straight
	if err := s.scanner.Skip(p); err != nil {
		return err
	}
	s.link.Sent.Plain(p)
	return s.writer.WriteBytes(p)
}

// putRows is the fast way for the rows of a result. It returns the rest of p.
func (s *Stream) putRows(p []byte) ([]byte, error) {
	if !s.scanner.AtBoundary() {
		return p, nil
	}
	n, err := s.writer.putRows(p)
	return p[n:], err
}

// collect passes a piece on, unless it is an unfinished part of a short message.
func (s *Stream) collect(piece wire.Piece) error {
	if piece.Size > wire.WholeLimit {
		s.message = streaming
		return s.put(piece)
	}
	if piece.First && piece.Last {
		return s.put(piece)
	}
	s.partial.Append(piece.Body)
	if !piece.Last {
		return nil
	}
	defer s.partial.Release()
	return s.put(wire.Whole(piece.Type, s.partial.B))
}

func (s *Stream) put(piece wire.Piece) error {
	var err error
	if s.MergeCopyData {
		err = s.merge(piece)
	} else {
		err = s.writer.Put(piece)
	}
	if err != nil || !piece.Last {
		return err
	}
	s.message = collecting
	s.awaited = s.awaited || !s.usuallyHasMore(piece.Type)
	if s.pendingFrameEnd {
		return s.EndFrame()
	}
	return nil
}

// usuallyHasMore reports whether more output usually follows a server's message. In
// COPY BOTH a commit may be waiting for the standby's answer to any CopyData.
func (s *Stream) usuallyHasMore(typ byte) bool {
	typ = s.link.End.Sends().ServerType(typ)
	return typ == wire.RowDescription || typ == wire.DataRow || typ == wire.CopyData && !s.link.InCopyBoth()
}

// MayLinger reports whether a server's output can wait for more before it is flushed.
func (s *Stream) MayLinger() bool { return !s.awaited && s.link.Status().Send != nil }

// Flush sends all but an unfinished message that is being collected.
func (s *Stream) Flush() error {
	s.awaited = false
	return cmp.Or(s.flushMerged(), s.writer.Flush())
}

// EndFrame is Writer.EndFrame. Inside a message it takes effect at that message's end.
func (s *Stream) EndFrame() error {
	s.pendingFrameEnd = !s.scanner.AtBoundary() && s.message != straight
	if !s.scanner.AtBoundary() {
		return nil
	}
	return cmp.Or(s.flushMerged(), s.writer.EndFrame())
}

// EndsInError reports whether the latest message is an ErrorResponse.
func (s *Stream) EndsInError() bool {
	return s.link.End.Sends().ServerType(s.latest) == wire.ErrorResponse
}

// Finish sends all that is pending, and then the last message if it is not nil. A
// message that was cut short goes as far as it came, so that the peer sees the cut.
// If some of it has left already, the last message cannot be sent.
func (s *Stream) Finish(last *wire.Piece) error {
	isUnsent := s.scanner.AtBoundary() || s.message == collecting
	switch {
	case !isUnsent:
		return cmp.Or(s.flushMerged(), s.writer.WriteBytes(nil))
	case last == nil && s.scanner.AtBoundary():
		return s.Flush()
	case last != nil:
		return cmp.Or(s.flushMerged(), s.writer.Put(*last), s.Flush())
	}
	unfinished := append(s.scanner.Header(), s.partial.B...)
	s.link.Sent.Opaque(len(unfinished))
	return cmp.Or(s.Flush(), s.writer.WriteBytes(unfinished))
}

// Close gives back the Stream's memory, and writes nothing.
func (s *Stream) Close() {
	s.partial.Release()
	s.merged.Release()
	s.writer.Close()
}
