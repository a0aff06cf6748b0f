package pgwire

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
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

func whole(typ byte, body []byte) wire.Piece {
	return wire.Piece{Type: typ, First: true, Last: true, Size: len(body), Body: body}
}

func errTooLarge(size int) error {
	return fmt.Errorf("a message of %d bytes is too large for the protocol", size)
}

// An encodingSpace is where pgproto3 messages are encoded on their way to a Comm.
type encodingSpace struct {
	buffer pool.Buffer
	needed int // by the largest message so far
}

func (s *encodingSpace) send(to Comm, msg pgproto3.Message) error {
	const mostBorrowed = 256 << 10
	s.buffer.Grow(max(min(s.needed, mostBorrowed), 1))
	defer s.buffer.Release()
	encoded, err := msg.Encode(s.buffer.B)
	if err != nil {
		return err
	}
	typ, body, rest, ok := wire.Cut(encoded)
	if !ok || len(rest) > 0 {
		return fmt.Errorf("%T is not a typed protocol message", msg)
	}
	s.needed = max(s.needed, len(encoded))
	return to.PutMessage(typ, body)
}
