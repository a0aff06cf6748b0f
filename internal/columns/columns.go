// Package columns turns batches of rows into columns, and back. It knows no
// connection. docs/columns.md specifies the format.
//
// This package finds the rows and their fields. Package coding turns each column
// of fields into numbers and text, package numbers predicts the numbers, package
// entropy writes what the predictions missed, and zstd takes the text.
package columns

import "github.com/pgpress/pgpress/internal/columns/entropy"

const (
	// MaxBatch is the most plain bytes that a batch stands for.
	MaxBatch = 256 << 10
	// FullBatch is the most that an Encoder asks for.
	FullBatch = 128 << 10
	// Window is the zstd window that text uses.
	Window = 256 << 10
)

// maxSections bounds a batch's flags, numbers and uncompressed text together.
const maxSections = MaxBatch + 32<<10

// A batch begins with a uvarint. If that is not plainBatch, it is firstHeader plus
// these bits, plus the size of the flags shifted above them.
const (
	compressedText = 1 << iota
	restarts
	headerBits = iota
)

const (
	plainBatch = iota // all of the batch is zstd
	firstHeader
)

// spanBits is the size on the wire of the span, as the doublings of numbers.MinSpan.
const spanBits = 3

// batchFlags are the flags outside the columns.
type batchFlags struct {
	hasEnvelope, hasHead, sameSize entropy.Flag
	hasMessage                     [2]entropy.Flag // for the first, and for the others
	hasPart, isTable, reshapes     entropy.Flag
	resumes, isCut, hasTail        entropy.Flag
}
