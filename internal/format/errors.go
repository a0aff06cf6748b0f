package format

import (
	"errors"
	"fmt"
)

// ErrProtocol is matched by the error for anything that a peer must not send.
var ErrProtocol = errors.New("protocol violation")

// The faults in a wrapper's own layout.
var (
	ErrEmptyWrapper = Violation("a wrapper is empty")
	ErrUnendedTypes = Violation("a wrapper ends inside its list of types")
)

// Violation returns an error that matches ErrProtocol. It formats like fmt.Errorf.
func Violation(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrProtocol, fmt.Errorf(format, args...))
}
