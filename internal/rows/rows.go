// Package rows finds the rows in messages and cuts them into cells, and puts the
// messages together again. Package columns turns the cells into bytes. Neither knows
// a connection. docs/rows.md specifies the format.
package rows

import "github.com/pgpress/pgpress/internal/columns"

const (
	// MaxBatch is the most plain bytes that a batch stands for.
	MaxBatch = columns.MaxBatch
	// FullBatch is the most that an Encoder asks for.
	FullBatch = 128 << 10
)

// plainBatch is the first byte of a batch that has no columns. The rest is a packed value.
const plainBatch = 0

// batchFlags are the flags outside the columns.
type batchFlags struct {
	hasEnvelope, hasHead, sameSize columns.Flag
	hasMessage                     [2]columns.Flag // for the first, and for the others
	hasPart, isTable, reshapes     columns.Flag
	resumes, isCut, hasTail        columns.Flag
}
