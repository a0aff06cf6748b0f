package send

import (
	"errors"

	"github.com/pgpress/pgpress/internal/wire"
)

// A Comm is pgwire.Comm: what a Writer is, and what it writes to.
type Comm interface {
	PutMessage(typ byte, body []byte) error
	Flush() error
	EndFrame() error
}

// A StreamComm is a Comm that also takes messages as they lie in a stream of bytes. That
// saves copies, as io.ReaderFrom does for an io.Writer, and lets a large message pass
// without being held whole. No method keeps its bytes.
type StreamComm interface {
	Comm
	PutPiece(piece wire.Piece) error
	// PutMessages takes whole messages, with their headers.
	PutMessages(messages []byte) error
	// WriteBytes flushes, and then writes p as it is.
	WriteBytes(p []byte) error
}

var errNotWhole = errors.New("the next Comm takes only whole messages")

// putPiece gives a Comm a message, or a StreamComm any part of one.
func putPiece(to Comm, piece wire.Piece) error {
	if stream, ok := to.(StreamComm); ok {
		return stream.PutPiece(piece)
	}
	if !piece.First || !piece.Last {
		return errNotWhole
	}
	return to.PutMessage(piece.Type, piece.Body)
}

// putMessages gives a Comm a segment of whole messages.
func putMessages(to Comm, messages wire.Segment) error {
	if stream, ok := to.(StreamComm); ok {
		return stream.PutMessages(messages.Bytes)
	}
	return messages.Each(func(message wire.Piece) error { return putPiece(to, message) })
}

// writeBytes gives a StreamComm bytes that need not be messages at all.
func writeBytes(to Comm, p []byte) error {
	if stream, ok := to.(StreamComm); ok {
		return stream.WriteBytes(p)
	}
	return errNotWhole
}
