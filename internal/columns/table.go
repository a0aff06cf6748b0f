package columns

import (
	"github.com/pgpress/pgpress/internal/columns/coding"
	"github.com/pgpress/pgpress/internal/columns/numbers"
	"github.com/pgpress/pgpress/internal/wire"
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
	for field, start := range t.columns {
		values := t.room(start)
		gather(values, t.cells[start.cell:], t.shape.width, w.TableRows()[start.row:])
		field.Encode(w, values)
	}
}

// room returns a place for the values of the column that starts at a position.
func (t *table) room(start position) []coding.Value {
	return t.column[:(len(t.cells)-start.cell+t.shape.width-1)/t.shape.width]
}

func gather(values, cells []coding.Value, width int, rows []numbers.Row) {
	at := 0
	for i, row := range rows[:len(values)] {
		values[i] = cells[at].InRow(row)
		at += width
	}
}

// decode fills in the cells, and returns the size of their bytes and how many are NULL.
func (t *table) decode(r *coding.Reader) (size, nulls int) {
	r.BeginTable(t.rows(), t.first > 0)
	blank := r.Values.Take(t.rows())
	for i, row := range r.TableRows() {
		blank[i] = coding.Null(row)
	}
	for field, start := range t.columns {
		values := t.room(start)
		copy(values, blank[start.row:])
		nulls += field.Decode(r, values)
		size += scatter(t.cells[start.cell:], values, t.shape.width)
	}
	r.Values.Release(0)
	r.Grow(0)
	return size, nulls
}

// scatter is the reverse of gather, and returns the size of the values.
func scatter(cells, values []coding.Value, width int) (size int) {
	at := 0
	for _, v := range values {
		cells[at] = v
		size += v.Size()
		at += width
	}
	return size
}

// put writes the rows to out, which has room for them and for coding.Slack.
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
