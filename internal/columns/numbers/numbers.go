// Package numbers is the middle layer of the columns format. It predicts each
// number of a column from those before it, or from another column of the same
// row, and hands package entropy what the prediction missed.
package numbers

import (
	"math"
	"slices"

	"github.com/pgpress/pgpress/internal/columns/entropy"
)

// The bounds on the span: how many of the latest rows both ends remember.
const (
	MinSpan = 16
	MaxSpan = 1024
)

// Limits on what both ends hold between restarts.
const (
	maxSourceCells  = 24 << 10 // sources times span
	maxDictionaries = 16
)

// SpanFor returns the longest span worth having for a table of so many columns. A column
// that is no source is planned from one list alone, which in small batches shows too little.
func SpanFor(width int) int {
	span := MaxSpan
	for span > minForWarmUp && span*width > maxSourceCells {
		span /= 2
	}
	return span
}

// absent is a source's number in a row where it has none.
const absent = math.MinInt64

// A Row is the number of a row, modulo the span.
type Row = uint16

// A Writer adds to an entropy.Writer what the columns of a result share.
type Writer struct {
	entropy.Writer
	History
	planner planner
}

// Restart forgets all Sequences and IDs, which must not be used again. The span
// is a power of two.
func (w *Writer) Restart(span int) {
	w.Writer.Restart()
	w.restart(span)
	w.planner.restart()
}

// A Reader is the counterpart of a Writer.
type Reader struct {
	entropy.Reader
	History
}

// Restart is like [Writer.Restart].
func (r *Reader) Restart(span int) {
	r.Reader.Restart()
	r.restart(span)
}

// History holds the latest rows of the columns that others may be predicted from.
type History struct {
	// Scratch and Rows lend room for lists.
	Scratch Stack[int64]
	Rows    Stack[Row]

	span         int
	inOrder      []Row // all Rows, twice over
	first, end   int   // the current table's rows, counted from the restart
	sources      []*source
	sourceRoom   entropy.Supply[source]
	field        int // counts the calls of BeginField
	blocks       entropy.Supply[[MaxSpan]int64]
	spare        []int64 // of the latest block, for the next sources
	banks        banks
	dictionaries int
}

func (h *History) restart(span int) {
	h.span = span
	h.inOrder = rowsInOrder[span]
	h.first = 0
	h.end = 0
	clear(h.sources)
	h.sources = h.sources[:0]
	h.sourceRoom.Reclaim()
	h.blocks.Reclaim()
	h.spare = nil
	h.Scratch.Release(0)
	h.Rows.Release(0)
	h.banks.users = 0
	h.dictionaries = 0
}

// Span returns the most rows that a table may have.
func (h *History) Span() int { return h.span }

// BeginTable moves on to the next rows. If resumed, the first of them is the last
// row of the table before.
func (h *History) BeginTable(rows int, resumed bool) {
	h.first = h.end
	if resumed && h.first > 0 {
		h.first--
	}
	h.end = h.first + rows
}

// BeginField says that the next numbers are parts of another column's values.
func (h *History) BeginField() { h.field++ }

// Row returns the Row of the current table's ith row.
func (h *History) Row(i int) Row { return Row((h.first + i) & (h.span - 1)) }

// TableRows returns the Rows of the current table, which the caller must not change.
// A Sequence or IDs is quickest with these.
func (h *History) TableRows() []Row { return h.inOrder[h.Row(0):][:h.end-h.first] }

var rowsInOrder = func() map[int][]Row {
	all := map[int][]Row{}
	for span := MinSpan; span <= MaxSpan; span *= 2 {
		for i := range 2 * span {
			all[span] = append(all[span], Row(i%span))
		}
	}
	return all
}()

func (h *History) hasRoomForSource() bool { return (len(h.sources)+1)*h.span <= maxSourceCells }

func (h *History) addSource() *source {
	if len(h.spare) == 0 {
		h.spare = h.blocks.Take()[:]
	}
	s := h.sourceRoom.Take()
	*s = source{cells: h.spare[:h.span], id: len(h.sources)}
	h.spare = h.spare[h.span:]
	h.sources = append(h.sources, s)
	return s
}

// A source is one column's numbers in the latest rows.
type source struct {
	cells []int64 // by Row
	id    int
	field int // in which it last had numbers
	end   int // the rows before this are up to date

	// linkedTo is 1 more than the History's end when the planner last linked the rows.
	linkedTo int
	isKey    bool
}

// current returns the source's cells, with absent in those of the rows that have
// begun since it was last used.
func (s *source) current(h *History) []int64 { return s.upTo(h, h.end) }

func (s *source) upTo(h *History, end int) []int64 {
	for row := max(s.end, h.end-h.span); row < end; {
		from := row & (h.span - 1)
		row += copy(s.cells[from:min(from+end-row, h.span)], allAbsent)
	}
	s.end = end
	return s.cells
}

var allAbsent = slices.Repeat([]int64{absent}, MaxSpan)

func (s *source) publish(h *History, numbers []int64, rows []Row) {
	if s == nil {
		return
	}
	s.field = h.field
	if first := int(h.Row(0)); len(rows) == h.end-h.first && &rows[0] == &h.inOrder[first] {
		cells := s.upTo(h, h.first)
		wrapped := numbers[copy(cells[first:], numbers):]
		copy(cells, wrapped)
		s.end = h.end
		return
	}
	cells := s.current(h)
	for i, row := range rows[:len(numbers)] {
		cells[row] = numbers[i]
	}
}
