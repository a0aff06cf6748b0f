package columns

import (
	"github.com/pgpress/pgpress/internal/columns/coding"
	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// A table is some rows of one shape, and the columns that they pass through.
type table struct {
	shape shape
	// cells are the fields, row by row. The first is in column first, which is 0
	// unless the table resumes a line.
	cells []coding.Value
	first int

	fields []coding.Field
	column [numbers.MaxSpan]coding.Value
}

func (t *table) restart() {
	t.shape = shape{}
	clear(t.fields)
	t.fields = t.fields[:0]
}

func (t *table) reshape(s shape) {
	t.shape = s
	if missing := s.width - len(t.fields); missing > 0 {
		t.fields = append(t.fields, make([]coding.Field, missing)...)
	}
}

// rows returns how many rows the cells reach into.
func (t *table) rows() int { return (t.first + len(t.cells) + t.shape.width - 1) / t.shape.width }

// columns yields each column that has cells, with the index and the row of its first.
func (t *table) columns(yield func(field *coding.Field, start position) bool) {
	for column := range t.shape.width {
		start := position{cell: column - t.first}
		if start.cell < 0 {
			start = position{cell: start.cell + t.shape.width, row: 1}
		}
		if start.cell < len(t.cells) && !yield(&t.fields[column], start) {
			return
		}
	}
}

type position struct{ cell, row int }

func (t *table) encode(w *coding.Writer) {
	w.BeginTable(t.rows(), t.first > 0)
	cells, width := t.cells, t.shape.width
	for field, start := range t.columns {
		values := t.column[:(len(cells)-start.cell+width-1)/width]
		for i := range values {
			values[i] = cells[start.cell+i*width].InRow(w.Row(start.row + i))
		}
		field.Encode(w, values)
	}
}

// decode fills in the cells, and returns the size of their bytes and how many are NULL.
func (t *table) decode(r *coding.Reader) (size, nulls int) {
	r.BeginTable(t.rows(), t.first > 0)
	cells, width := t.cells, t.shape.width
	for field, start := range t.columns {
		values := t.column[:(len(cells)-start.cell+width-1)/width]
		for i := range values {
			values[i] = coding.Null(r.Row(start.row + i))
		}
		field.Decode(r, values)
		for i, v := range values {
			cells[start.cell+i*width] = v
			size += v.Size()
			if v.IsNull() {
				nulls++
			}
		}
	}
	r.Grow(0)
	return size, nulls
}
