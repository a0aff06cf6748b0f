// Package columns turns cells into bytes, column by column, and back. It knows no
// message. docs/columns.md specifies the format.
//
// A [Writer] makes batches, each of which builds on those since the last restart.
// A batch holds the cells of any number of [Table]s, and between them the caller's
// own items: flags, bits, counts and loose bytes. Nothing in a batch says which item
// comes next, so the caller of the [Reader] asks for them in the order of writing.
//
// Package coding turns each column into numbers and text, package numbers predicts
// the numbers, package entropy writes what the predictions missed, and package text
// compresses the text of each column apart from all others.
package columns

import (
	"github.com/pgpress/pgpress/internal/columns/coding"
	"github.com/pgpress/pgpress/internal/columns/entropy"
	"github.com/pgpress/pgpress/internal/columns/text"
)

const (
	// MaxBatch is the most bytes that a batch's cells and loose bytes may have in all.
	MaxBatch = coding.MaxTable
	// MaxWidth is the most columns in a Table.
	MaxWidth = 2048
	// Slack is how many bytes may be read beyond the end of an arena, and how many
	// [Copy] may write beyond a Cell.
	Slack = coding.Slack
)

// A Cell is a value or Null. Its bytes lie in the arena of a Writer or a Reader.
// It has the methods Start, Size and IsNull.
type Cell = coding.Value

// Null is SQL's NULL. Its size is 0.
const Null Cell = 0

// NewCell returns the Cell for an arena's bytes from start to end.
func NewCell(start, end int) Cell { return coding.NewValue(start, end, 0) }

// Copy copies a Cell from its arena to dst[at:], and returns where it ends there. It is
// quicker than copy for short cells, but spoils up to Slack bytes after them, which dst must have.
func Copy(dst []byte, at int, arena []byte, c Cell) int { return coding.Copy(dst, at, arena, c) }

// Matches returns the top bit of each of eight bytes that equals b. It helps to find cells.
func Matches(eight uint64, b byte) uint64 { return coding.Matches(eight, b) }

// SharedPrefix returns how many bytes a and b begin with alike.
func SharedPrefix(a, b []byte) int { return coding.SharedPrefix(a, b) }

// A Flag is a place in the caller's format where a yes or a no is said again and again.
// It learns which is likelier, so that an answer which seldom changes costs almost nothing.
// The zero Flag is ready. The caller zeroes its Flags at both ends when a batch restarts.
type Flag = entropy.Flag

// A List is a place in the caller's format for numbers that are mostly zero. The zero
// List is ready. The caller zeroes its Lists at both ends when a batch restarts.
type List = entropy.List

// MaxList is the most numbers that a List takes at once.
const MaxList = entropy.MaxList

// An Effort says how hard a Writer works: at which Level of zstd, or else in a Hurry.
// The zero Effort is the default. A Reader reads any.
type Effort = text.Effort

// maxSections bounds a batch's flags, bits and uncompressed text together.
const maxSections = text.MaxText

// A batch begins with a uvarint: firstHeader plus these bits, plus the size of the
// flags shifted above them.
const (
	hurried = 1 << iota
	restarts
	headerBits = iota
)

// firstHeader leaves the first byte 0 to the caller, for what is no batch.
const firstHeader = 1

// spanBits is the size on the wire of the span, as the doublings of numbers.MinSpan.
const spanBits = 3
