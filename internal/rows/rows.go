// Package rows finds the rows in messages and cuts them into cells, and puts the
// messages together again. Package columns turns the cells into bytes. Neither knows
// a connection. docs/rows.md specifies the format.
//
// A batch is a sequence of parts. Results and COPY make grids, in which all rows have one shape.
// Requests and replication have SQL or headers between their values: a splitter marks where
// the values are, and a path of steps leads the reader from one to the next.
package rows

import (
	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/pool"
)

// MaxBatch is the most plain bytes that a batch stands for.
const MaxBatch = 128 << 10

// A part is a kind of part.
type part uint8

const (
	gridPart part = iota
	pathPart
	loosePart    // bytes in the fixed code
	opaquePart   // bytes in which no fields were found, as one value
	envelopePart // says where the headers stand among the bytes of all later parts
	noPart
)

// shared is what the writer and the reader of batches keep alike, from one restart to the next.
type shared struct {
	grid   grid
	opaque columns.Table
	path   path
	flags  flags
	codes  [columns.MaxList]int64 // room for those of a path
}

type flags struct {
	// isPart has, for the part before, a flag for each part that may follow.
	isPart            [noPart + 1][noPart]columns.Flag
	reshapes, isWhole columns.Flag
	hasMessage        [2]columns.Flag // for the first, and for the others
	sameSize          columns.Flag
	lastSize          int // of a message in an envelope
}

func (s *shared) restart() {
	s.grid.shape, s.grid.table = shape{}, 0
	s.path.restart()
	s.flags = flags{}
}

func borrow[T any](from *pool.Pool[*T]) *T {
	if found, ok := from.Get(); ok {
		return found
	}
	return new(T)
}
