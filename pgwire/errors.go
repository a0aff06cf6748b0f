package pgwire

import (
	"fmt"

	"github.com/pgpress/pgpress/internal/format"
)

// ErrProtocol is matched by the error for anything that a peer must not send,
// and for input beyond a limit. The connection is of no further use. A server
// answers it with FATAL 08P01, which a [Conn] does by itself.
var ErrProtocol = format.ErrProtocol

func errTooLarge(size int) error {
	return fmt.Errorf("a message of %d bytes is too large for the protocol", size)
}
