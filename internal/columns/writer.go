package columns

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/pgpress/pgpress/internal/columns/coding"
	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// A Writer writes batches. For each, the caller calls Begin, then Restart if it wants
// to or NeedsRestart says so, writes its items and Tables, and calls Finish. It may Add to the
// arena at any time after Begin, and may give up a batch in which it has only done that.
//
// The zero Writer is ready. It is large, and worth keeping in a pool after Reset.
type Writer struct {
	w      coding.Writer
	tables tables
	column [numbers.MaxSpan]Cell

	effort         Effort
	started        bool // the reader shares the state of the Tables
	restarts       bool // the current batch does
	isTooIntricate bool // a table of the current batch would be refused
	size           int  // that the current batch stands for
	age            int  // bytes that the batches since the restart stand for
	patience       int  // the age from which stale state is cleared out
}

// Patience doubles with each restart for stale state, in case that did not help.
const leastPatience, mostPatience = 2 << 20, 32 << 20

// Reset forgets all earlier batches, and empties their Tables. The next batch needs a restart.
func (w *Writer) Reset() {
	w.started = false
	w.patience = leastPatience
	w.tables.empty()
}

// Begin starts a batch that stands for about size bytes, with an empty arena. Hurried
// batches may come between others, and leave what the Tables have learned as it is.
func (w *Writer) Begin(size int, effort Effort) {
	w.effort = effort
	w.w.Begin()
	w.w.Grow(size)
	w.size = size
	w.restarts, w.isTooIntricate = false, false
}

// Add copies bytes to the end of the arena, and returns the Cell for them.
func (w *Writer) Add(p []byte) Cell {
	w.w.Grow(len(p))
	start := len(w.w.Buf)
	w.w.Buf = append(w.w.Buf, p...)
	return NewCell(start, len(w.w.Buf))
}

// Arena returns the bytes that Cells point into, which must not be changed. The start
// is the Writer's own, and [Table.Encode] may add to the end. The slice is valid until the
// next Add or Encode, and offsets into it until the next Begin.
func (w *Writer) Arena() []byte { return w.w.Buf }

// NeedsRestart reports whether the batch must restart, because it is the first, or
// should, because the dictionaries are full of what has gone out of use.
func (w *Writer) NeedsRestart() bool { return !w.started || w.isStale() || w.w.IsCramped() }

// Restarts reports whether the current batch has restarted.
func (w *Writer) Restarts() bool { return w.restarts }

func (w *Writer) isStale() bool { return w.started && w.w.IsStale() && w.age >= w.patience }

// Restart makes the batch independent of all before it, and empties their Tables. It
// comes before the batch's first item. The usual size of a row and the width, or 0 if that is
// unknown, decide MaxRows until the next restart.
func (w *Writer) Restart(rowSize, width int) {
	if w.isStale() {
		w.patience *= 2
	}
	w.patience = min(max(w.patience, leastPatience), mostPatience)
	rows := min(max(MaxBatch/max(rowSize, 1), numbers.MinSpan), numbers.SpanFor(width))
	doublings := bits.Len(uint((rows - 1) / numbers.MinSpan))
	w.w.Restart(numbers.MinSpan << doublings)
	w.w.Bits(uint64(doublings), spanBits)
	w.tables.empty()
	w.started, w.restarts = true, true
	w.age = 0
}

// MaxRows returns the most rows of a width that one [Table.Encode] takes. It is at least 16.
func (w *Writer) MaxRows(width int) int { return maxRows(w.w.Span(), width) }

// Flag writes a yes or a no, and returns it.
func (w *Writer) Flag(f *Flag, yes bool) bool { return w.w.Flag(f, yes) }

// Bool writes one bit.
func (w *Writer) Bool(b bool) { w.w.Bool(b) }

// Bits writes the low n bits of v.
func (w *Writer) Bits(v uint64, n uint) { w.w.Bits(v, n) }

// Count writes a number that is not negative. Small ones take few bits.
func (w *Writer) Count(n int) { w.w.Count(n) }

// Int writes any number. Those near 0 take few bits.
func (w *Writer) Int(n int64) { w.w.Int(n) }

// List writes from 1 to MaxList numbers, but not their count.
func (w *Writer) List(l *List, numbers []int64) { l.Write(&w.w.Writer.Writer, numbers) }

// Loose writes bytes that belong to no column, and their count. They are never compressed.
func (w *Writer) Loose(p []byte) { w.w.WriteLoose(p) }

// ErrTooLarge says that a batch is beyond what a Reader takes, which only very odd
// cells cause. The Writer has been Reset, and the caller sends the bytes in another way.
var ErrTooLarge = errors.New("columns: a batch is too large")

// Finish appends the batch, which does not begin with a zero
// byte. It borrows a zstd encoder for the time of the call.
func (w *Writer) Finish(dst []byte) ([]byte, error) {
	w.age = min(w.age+w.size, mostPatience)
	flags, stream := w.w.End()
	if len(flags)+len(stream)+len(w.w.Text.Buf) > maxSections || w.isTooIntricate {
		w.Reset()
		return dst, ErrTooLarge
	}
	header := uint64(len(flags)) << headerBits
	if w.restarts {
		header |= restarts
	}
	if w.effort.Hurry {
		header |= hurried
	}
	dst = binary.AppendUvarint(dst, firstHeader+header)
	dst = binary.AppendUvarint(dst, uint64(len(stream)))
	dst = append(append(dst, flags...), stream...)
	return w.w.Text.Finish(dst, w.effort), nil
}
