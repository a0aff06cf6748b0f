package columns

import (
	"github.com/pgpress/pgpress/internal/columns/coding"
	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// maxCells is the most cells that a Table takes at once.
const maxCells = 32 << 10

func maxRows(span, width int) int { return min(span, maxCells/max(width, 1)) }

// A Table holds what has been learned about the columns of one set of rows. The zero
// Table is ready.
//
// Any number of Tables may take turns on one Writer or Reader, within and between
// batches. A Table belongs to that Writer or Reader, and must not be copied, until the
// next restart or Reset empties it. Each column takes about 100 bytes until then, so the
// caller limits how many Tables it uses. All other state has limits that the Tables share.
type Table struct {
	fields []coding.Field
}

// tables are the Tables that have been used since the restart.
type tables []*Table

// use makes sure that a Table is listed and has so many columns.
func (all *tables) use(t *Table, width int) {
	if len(t.fields) == 0 {
		*all = append(*all, t)
	}
	if missing := width - len(t.fields); missing > 0 {
		t.fields = append(t.fields, make([]coding.Field, missing)...)
	}
}

func (all *tables) empty() {
	for _, t := range *all {
		clear(t.fields)
		t.fields = t.fields[:0]
	}
	clear(*all)
	*all = (*all)[:0]
}

// A grid says how a slice of cells lies in rows.
type grid struct{ cells, width, first int }

func (g grid) rows() int { return (g.first + g.cells + g.width - 1) / g.width }

// column returns the index and the row of a column's first cell, and its count of cells.
func (g grid) column(column int) (index, row, count int) {
	index = column - g.first
	if index < 0 {
		index, row = index+g.width, 1
	}
	return index, row, (g.cells - index + g.width - 1) / g.width
}

// Encode writes cells that fill rows of width columns, from 1 to MaxWidth. The cells begin
// in column first: if that is not 0, they continue the Table's last row. They may end in any
// column. They reach into at most [Writer.MaxRows] rows.
//
// The width may differ from call to call. Encode writes neither it, nor first, nor the
// count of cells: the caller tells the reader those.
func (t *Table) Encode(w *Writer, cells []Cell, width, first int) {
	w.tables.use(t, width)
	g := grid{len(cells), width, first}
	w.w.BeginTable(g.rows(), first > 0)
	size := 0
	for column := range width {
		if index, row, count := g.column(column); count > 0 && w.effort.Hurry {
			t.fields[column].EncodeHurried(&w.w, cells[index:], width)
		} else if count > 0 {
			size += gather(w.column[:count], cells[index:], width, w.w.TableRows()[row:])
			t.fields[column].Encode(&w.w, w.column[:count])
		}
	}
	w.isTooIntricate = w.isTooIntricate || !w.w.IsInProportion(size+len(cells), width)
}

// gather returns the size of the values.
func gather(values, cells []Cell, width int, rows []numbers.Row) (size int) {
	at := 0
	for i, row := range rows[:len(values)] {
		values[i] = cells[at].InRow(row)
		size += cells[at].Size()
		at += width
	}
	return size
}

// Decode fills in the cells that Encode wrote with the same width, first and count. It
// returns the size of their bytes, which the caller must check before it copies them,
// and how many are Null. The cells are valid until the Reader's next Decode of any
// Table, and mean nothing if the Reader has an error.
func (t *Table) Decode(r *Reader, cells []Cell, width, first int) (size, nulls int) {
	g := grid{len(cells), width, first}
	if width < 1 || width > MaxWidth || first >= width || g.rows() > r.MaxRows(width) {
		r.Fail("%d cells from column %d of %d are beyond the limits of a table", len(cells), first, width)
		clear(cells)
		return 0, len(cells)
	}
	r.tables.use(t, width)
	r.r.BeginTable(g.rows(), first > 0)
	blank := r.r.Values.Take(g.rows())
	for i, row := range r.r.TableRows() {
		blank[i] = coding.Null(row)
	}
	for column := range width {
		if index, row, count := g.column(column); count > 0 && r.hurried {
			s, n := t.fields[column].DecodeHurried(&r.r, cells[index:], width)
			size, nulls = size+s, nulls+n
		} else if count > 0 {
			values := r.column[:count]
			copy(values, blank[row:])
			nulls += t.fields[column].Decode(&r.r, values)
			size += scatter(cells[index:], values, width)
		}
	}
	r.r.Values.Release(0)
	r.r.Grow(0)
	if !r.r.IsInProportion(size+len(cells), width) {
		r.Fail("a table of %d bytes takes too many steps to decode", size)
	}
	return size, nulls
}

// scatter is the reverse of gather.
func scatter(cells, values []Cell, width int) (size int) {
	at := 0
	for _, v := range values {
		cells[at] = v
		size += v.Size()
		at += width
	}
	return size
}
