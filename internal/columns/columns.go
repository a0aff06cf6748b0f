// Package columns turns runs of rows into columns before zstd, and back into
// the same bytes after it. docs/columns.md specifies the format.
//
// What zstd carries is still a stream of protocol messages, so whatever goes as
// it is costs nothing extra. Two message types are taken for the format's use.
package columns

import (
	"errors"
	"fmt"

	"github.com/pgpress/pgpress/internal/wire"
)

const (
	typeLiteral = 0xfe // stands for its body; an empty one is a restart
	typeBatch   = 0xff // stands for the rows that its body describes

	// maxBatch bounds both the body of a batch and what it stands for.
	maxBatch = 128 << 10
)

var (
	ordinaryTypes = wire.AllBut(typeLiteral, typeBatch)
	rowTypes      = wire.Only(wire.DataRow, wire.CopyData)
)

// ErrCorrupt is matched by the error for input that is valid zstd, but breaks
// the rules of this format.
var ErrCorrupt = errors.New("corrupt columns")

var (
	errShort    = corrupt("a batch ends too soon")
	errTooLarge = corrupt("a batch yields more than the limit of %d bytes", maxBatch)
)

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrCorrupt, fmt.Errorf(format, args...))
}

// resize returns s with length n and any content.
func resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, n+n/4)
	}
	return s[:n]
}
