package coding

import (
	"github.com/pgpress/pgpress/internal/columns/entropy"
	"github.com/pgpress/pgpress/internal/columns/numbers"
	"github.com/pgpress/pgpress/internal/columns/text"
)

// usage counts what the codings hold, in the same way at both ends.
type usage struct {
	codings, entries, letters, steps int // since the restart
	items, work                      int // in the current table; work counts the values at all depths
}

// IsInProportion reports whether the work on the current table, which has so many bytes and
// cells together, is no more than real data needs. It bounds what a forged batch costs its reader.
func (u *usage) IsInProportion(size, width int) bool { return u.work <= 2*size+32*width }

// A Writer holds what all the columns of a result share at the writing end. Its
// user calls Restart, then Begin for each batch, and BeginTable for each table.
type Writer struct {
	numbers.Writer
	Arena
	Text text.Writer
	// Values lends room for columns.
	Values numbers.Stack[Value]

	field *Field // that is being written
	usage
	// stale counts what a restart would cure: codings that were replaced, and
	// dictionaries that found no room.
	stale       int
	isCramped   bool
	sample      sample
	echoes      entropy.Supply[echo]
	parts       parts
	description description
	// disabled has a bit for each id of a coding that a benchmark leaves out.
	disabled uint
}

// Restart forgets all Columns, which must not be used again. No table may have
// more rows than span, which is a power of two.
func (w *Writer) Restart(span int) {
	w.Writer.Restart(span)
	w.Text.Restart()
	w.heapUsed = 0
	w.usage = usage{}
	w.stale = 0
	w.echoes.Reclaim()
	w.isCramped = false
}

// Without keeps the Writer from choosing the named codings, to measure what they earn.
func (w *Writer) Without(names ...string) {
	w.disabled = 0
	for id, k := range kinds[:verbatimID] {
		for _, name := range names {
			if name == k.name {
				w.disabled |= 1 << id
			}
		}
	}
}

// IsStale reports whether a restart would free much that has gone out of use.
func (w *Writer) IsStale() bool { return w.stale >= 24 }

// IsCramped reports whether the heap is full while long values recur, as vectors do in a
// join. Writing one of those again costs more than a restart.
func (w *Writer) IsCramped() bool { return w.isCramped }

// Begin starts a batch.
func (w *Writer) Begin() {
	w.Writer.Begin()
	w.beginBatch()
	w.Text.Begin()
}

// BeginTable is like [numbers.History.BeginTable].
func (w *Writer) BeginTable(rows int, resumed bool) {
	w.Writer.BeginTable(rows, resumed)
	w.items, w.work = 0, 0
	w.Grow(0)
}

// WriteText writes bytes and their count.
func (w *Writer) WriteText(p []byte) {
	w.Count(len(p))
	w.Text.Buf = append(w.Text.Buf, p...)
}

// endText gives the text that was appended since the last call to the current field.
func (w *Writer) endText() {
	if w.Text.Pending() > 0 {
		w.Text.Assign(w.field.textColumn())
	}
}

// WriteLoose writes bytes that belong to no column, and their count.
func (w *Writer) WriteLoose(p []byte) {
	w.WriteText(p)
	w.Text.Assign(nil)
}

func (w *Writer) rowsOf(values []Value, at place) []numbers.Row {
	return rowsOf(&w.History, values, at)
}

func rowsOf(h *numbers.History, values []Value, at place) []numbers.Row {
	if all := h.TableRows(); at.aligned && len(values) == len(all) {
		return all
	}
	rows := h.Rows.Take(len(values))
	for i, v := range values {
		rows[i] = v.row()
	}
	return rows
}

// A mark is how much of each kind of scratch is lent.
type mark struct{ numbers, rows, values int }

func markScratch(h *numbers.History, values *numbers.Stack[Value]) mark {
	return mark{h.Scratch.Mark(), h.Rows.Mark(), values.Mark()}
}

func (m mark) release(h *numbers.History, values *numbers.Stack[Value]) {
	h.Scratch.Release(m.numbers)
	h.Rows.Release(m.rows)
	values.Release(m.values)
}

// parts is where a coding's findExceptions leaves what it found for its encode.
type parts struct {
	numbers, details []int64
	values           []Value
	// items are what values were cut into, with a template's step for each.
	items []Value
	steps []uint16
}

// admit reports whether the table may have n more items, and counts them if so.
func (w *Writer) admit(n int) bool {
	if w.items+n > maxItems {
		return false
	}
	w.items += n
	return true
}
