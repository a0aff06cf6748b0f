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
