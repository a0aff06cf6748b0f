// Package repeats writes short messages in a few bytes without a codec, and
// without letting one message's values affect the size of a later one.
// docs/repeats.md specifies the format.
//
// A message is cut into a template and its values. Both ends keep a table of
// templates, so a template that was sent before costs a few bits. Values, and
// the fields of rows, are written in a fixed code and never enter the table.
package repeats

import (
	"errors"
	"fmt"

	"github.com/pgpress/pgpress/internal/wire"
)

const (
	// MaxBody is the largest body of a message, and so the most that one
	// template may expand to.
	MaxBody = wire.WholeLimit
	// MaxTemplate is the size of the largest template.
	MaxTemplate = 12 << 10

	maxHoles     = 128      // in one template
	maxSlots     = 256      // templates in the table
	maxTableSize = 48 << 10 // the sum of their sizes
)

// Each message begins with an operation.
const (
	opEnd       = 0 // no more messages; also what padding reads as
	opPredicted = 1 // the template that followed the previous one last time
	opRow       = 2 // a DataRow
	opTemplate  = 3 // one more bit chooses between a slot and a new template

	opBits = 2
)

// ErrCorrupt is matched by every error of a [Decoder].
var ErrCorrupt = errors.New("corrupt repeats")

var (
	errShort    = corrupt("the record ends inside a message")
	errTooLarge = corrupt("a message is above the limit of %d bytes", MaxBody)
)

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrCorrupt, fmt.Errorf(format, args...))
}
