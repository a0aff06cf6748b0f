// Package repeats writes messages in a few bytes, without letting one message's
// values affect the size of a later one.
// docs/repeats.md specifies the format.
//
// A message is cut into a template and its values. Both ends keep a table of
// templates, so a template that was sent before costs a few bits. Values, and
// the fields of rows, never enter the table. They are written in a fixed code,
// or if they are long, each is compressed by itself.
package repeats

import (
	"errors"
	"fmt"

	"github.com/pgpress/pgpress/internal/wire"
)

const (
	// MaxBody is the largest body of a message.
	MaxBody = 128<<10 - wire.HeaderSize
	// MaxTemplate is the size of the largest template.
	MaxTemplate = 12 << 10

	maxHoles         = 128      // in one template
	maxName          = 128      // bytes in a name of the table
	maxSlots         = 256      // in either table
	maxTemplateBytes = 48 << 10 // the sum of the templates' sizes
	maxNameBytes     = 12 << 10

	// minRunMessages is the fewest messages that are shorter as a run.
	minRunMessages = 10
)

// Each message begins with an operation, which is written as so many zeros and a one.
const (
	opPredicted = iota // the template that followed the previous one last time
	opRow              // a DataRow, below the previous message if that is one too
	opSlot             // a template from the table
	opNew              // a template that is added to the table
	opRun              // many messages, each with the predicted template
	opFirstRow         // a DataRow with none above it
)

// A name begins with one of these.
const (
	namePredicted = iota
	nameSlot
	nameNew
)

// A command's count of rows begins with one of these.
const (
	countUsual = iota // of the DataRows just before it, or 1 if there are none
	countZero
	countOther
)

// A Bind's formats begin with one of these.
const (
	formatEach = iota // a format for each parameter
	formatNone
	formatOne // for all parameters
)

// lastChoice is the last of each of these three lists.
const lastChoice = 2

// ErrCorrupt is matched by every error of a [Decoder].
var ErrCorrupt = errors.New("corrupt repeats")

var (
	errShort    = corrupt("the record ends inside a message")
	errTooLarge = corrupt("the record yields more than the limit")
)

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrCorrupt, fmt.Errorf(format, args...))
}
