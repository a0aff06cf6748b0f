package coding

import (
	"bytes"

	"github.com/pgpress/pgpress/internal/columns/numbers"
	"github.com/pgpress/pgpress/internal/columns/text"
)

// A Reader is the counterpart of a Writer. After an error, which sticks, the
// Values that it has given out are valid but mean nothing.
type Reader struct {
	numbers.Reader
	Arena
	// Values lends room for columns.
	Values numbers.Stack[Value]

	Text text.Reader

	field *Field // that is being read
	usage
	textEnd int // in the Arena
}

// Restart is like [Writer.Restart].
func (r *Reader) Restart(span int) {
	r.Reader.Restart(span)
	r.Values.Release(0)
	r.Text.Restart()
	r.heapUsed = 0
	r.usage = usage{}
}

// Begin starts a batch.
func (r *Reader) Begin(flags, stream, text []byte) error {
	r.Reader.Begin(flags, stream)
	r.beginBatch()
	size, err := r.Text.Begin(text, len(r.Buf))
	if err != nil {
		return err
	}
	r.extend(size)
	r.Text.Attach(r.Buf)
	r.textEnd = len(r.Buf)
	return nil
}

// End checks that the batch is used up, and returns its first error.
func (r *Reader) End() error {
	if unread := r.Text.End(); unread > 0 {
		r.Fail("%d bytes of text are left over", unread)
	}
	return r.Reader.End()
}

// BeginTable is like [numbers.History.BeginTable]. It drops the last table's Values.
func (r *Reader) BeginTable(rows int, resumed bool) {
	r.Reader.BeginTable(rows, resumed)
	r.Buf = r.Buf[:r.textEnd]
	r.items, r.work = 0, 0
}

// ReadText reads bytes and their count, which is at most limit.
func (r *Reader) ReadText(limit int) []byte {
	return r.Bytes(r.takeText(int64(r.Count("the size of a text", limit))))
}

// ReadLoose is ReadText for bytes that belong to no column.
func (r *Reader) ReadLoose(limit int) []byte {
	r.field = nil
	return r.ReadText(limit)
}

// unreadText returns the current field's unread text.
func (r *Reader) unreadText() *text.Span {
	if r.field == nil {
		return &r.Text.Remainder
	}
	unread, err := r.Text.Unread(r.field.textColumn(), r.Buf)
	if err != nil {
		r.Fail("%w", err)
	}
	return unread
}

func (r *Reader) takeText(size int64) Value {
	if size == 0 {
		return empty
	}
	t := r.unreadText()
	if uint64(size) > uint64(t.End-t.At) {
		r.Fail("the text ends too early")
		return empty
	}
	t.At += int(size)
	return NewValue(t.At-int(size), t.At, 0)
}

// takeTerminated takes the text up to a zero byte, and skips that.
func (r *Reader) takeTerminated() Value {
	t := r.unreadText()
	start := t.At
	size := bytes.IndexByte(r.Buf[start:t.End], 0)
	if size < 0 {
		r.Fail("the text ends too early")
		return empty
	}
	t.At += size + 1
	return NewValue(start, start+size, 0)
}

// makeRoom returns the Arena with n more bytes to fill, and where they start. It
// reports false, and the caller stops, if there has been an error.
func (r *Reader) makeRoom(n int) (buf []byte, at int, ok bool) {
	if n > MaxTable {
		r.Fail("a column has more than %d bytes", MaxTable)
	}
	r.checkMade(n)
	if r.Err() != nil {
		return nil, 0, false
	}
	buf, at = r.extend(n)
	return buf, at, true
}

func (r *Reader) checkMade(more int) {
	if len(r.Buf)+more-r.textEnd > maxMade {
		r.Fail("the values of a table take more than %d bytes", maxMade)
	}
}

// admit counts n more of the table's items. It reports false, and the caller stops,
// if there has been an error.
func (r *Reader) admit(n int) bool {
	r.items += n
	if r.items > maxItems {
		r.Fail("a table has more than %d items", maxItems)
	}
	return r.Err() == nil
}

func (r *Reader) rowsOf(values []Value, at place) []numbers.Row {
	return rowsOf(&r.History, values, at)
}
