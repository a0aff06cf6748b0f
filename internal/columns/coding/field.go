package coding

import (
	"github.com/pgpress/pgpress/internal/columns/entropy"
	"github.com/pgpress/pgpress/internal/columns/text"
)

// A Field is one of a table's own columns. Unlike the columns nested in it, it
// may hold NULL. It takes from 1 to entropy.MaxList values at once. The zero Field
// is ready.
type Field struct {
	column            column
	nulls             *positions
	text              *text.Column
	hasNulls, allNull entropy.Flag
}

var fieldPlace = place{aligned: true, shared: true}

func (f *Field) nullPositions() *positions {
	if f.nulls == nil {
		f.nulls = new(positions)
	}
	return f.nulls
}

func (f *Field) textColumn() *text.Column {
	if f.text == nil {
		f.text = new(text.Column)
	}
	return f.text
}

// Encode writes the values, and may overwrite them.
func (f *Field) Encode(w *Writer, values []Value) {
	w.field = f
	w.BeginField()
	lent := markScratch(&w.History, &w.Values)
	nulls := findNulls(values, w.Scratch.Take(len(values)))
	switch {
	case !w.Flag(&f.hasNulls, len(nulls) > 0):
	case w.Flag(&f.allNull, len(nulls) == len(values)):
		values = nil
	default:
		values = separate(values, nulls, w.Values.Take(len(nulls)))
		f.nullPositions().write(w, nulls)
	}
	lent.release(&w.History, &w.Values)
	f.column.encode(w, values, fieldPlace)
	w.endText()
}

// findNulls returns the index of each NULL, in room.
func findNulls(values []Value, room []int64) []int64 {
	found := 0
	for i, v := range values {
		room[found] = int64(i)
		if v.IsNull() {
			found++
		}
	}
	return room[:found]
}

// Decode gives their bytes to values that are NULL so far, and returns how many stay so.
func (f *Field) Decode(r *Reader, values []Value) int {
	r.field = f
	if !r.Flag(&f.hasNulls) {
		f.column.decode(r, values, fieldPlace)
		return 0
	}
	if r.Flag(&f.allNull) {
		return len(values)
	}
	lent := markScratch(&r.History, &r.Values)
	indexes := f.nullPositions().read(r, len(values))
	nulls := r.Values.Take(len(indexes))
	f.column.decode(r, separate(values, indexes, nulls), fieldPlace)
	rejoin(values, indexes, nulls)
	lent.release(&r.History, &r.Values)
	return len(nulls)
}
