package pgwire

import (
	"errors"
	"fmt"
)

// ErrProtocol is matched by the error for anything that a peer must not send,
// and for input beyond a limit. The connection is of no further use. A server
// answers it with FATAL 08P01, which a [Conn] does by itself.
var ErrProtocol = errors.New("protocol violation")

// errStarved means that more input is needed.
var errStarved = errors.New("more input needed")

func violation(why string) error { return fmt.Errorf("%w: %s", ErrProtocol, why) }

func violationBy(cause error) error { return fmt.Errorf("%w: %w", ErrProtocol, cause) }
