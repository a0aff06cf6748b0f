package rows

import (
	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/wire"
)

// A table is some rows of one shape, and the columns that they pass through.
type table struct {
	shape shape
	// cells are the fields, row by row. The first is in column first, which is 0
	// unless the table resumes a line.
	cells []columns.Cell
	first int

	columns columns.Table
}

// rows returns how many rows the cells reach into.
func (t *table) rows() int { return (t.first + len(t.cells) + t.shape.width - 1) / t.shape.width }

func (t *table) encode(w *columns.Writer) { t.columns.Encode(w, t.cells, t.shape.width, t.first) }

// put writes the rows to out, which has room for them and for columns.Slack.
func (t *table) put(out, buf []byte) {
	s, cells, at := t.shape, t.cells, 0
	for lacking := s.width - t.first; len(cells) > 0; lacking = s.width {
		row := cells[:min(lacking, len(cells))]
		cells = cells[len(row):]
		start := at
		if s.message != 0 {
			at += wire.HeaderSize
		}
		if s.layout == tuples {
			at = putTuple(out, at, buf, row)
		} else {
			at = putFields(out, at, buf, row, s.delimiter)
		}
		if s.layout == lines && len(row) == lacking {
			out[at-1] = '\n'
		}
		if s.message != 0 {
			wire.PutHeader(out[start:], s.message, at-start-wire.HeaderSize)
		}
	}
}
