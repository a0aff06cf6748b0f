package columns

import (
	"encoding/binary"
	"errors"

	"github.com/pgpress/pgpress/internal/columns/coding"
	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// A Reader reads the batches of a Writer, in order. For each, the caller calls Open,
// reads the items and Tables in the order of writing, and calls Close.
//
// Its first error sticks. After that its methods return harmless values, so a caller
// need only check Err in its loops and before it relies on what it has read, and must
// Reset the Reader before the next batch.
//
// The zero Reader is ready. It is large, and worth keeping in a pool after Reset.
type Reader struct {
	r       coding.Reader
	tables  tables
	column  [numbers.MaxSpan]Cell
	started bool
	hurried bool // the current batch is
}

// Reset forgets all earlier batches, and empties their Tables.
func (r *Reader) Reset() {
	r.started = false
	r.tables.empty()
}

var errHeader = errors.New("a batch has a bad header")

// Open starts on a batch, which must not change until Close. It reports whether the
// batch restarts, in which case it has emptied the Tables.
func (r *Reader) Open(batch []byte) (restarted bool, err error) {
	header, n := binary.Uvarint(batch)
	if n <= 0 || header < firstHeader {
		return false, errHeader
	}
	batch = batch[n:]
	header -= firstHeader
	flagsSize := header >> headerBits
	streamSize, n := binary.Uvarint(batch)
	if n <= 0 || streamSize > maxSections || flagsSize+streamSize > uint64(min(len(batch)-n, maxSections)) {
		return false, errHeader
	}
	batch = batch[n:]
	if err := r.r.Begin(batch[:flagsSize], batch[flagsSize:][:streamSize], batch[flagsSize+streamSize:]); err != nil {
		return false, err
	}
	r.hurried = header&hurried != 0
	if header&restarts == 0 {
		if !r.started {
			return false, errors.New("the first batch does not restart")
		}
		return false, nil
	}
	span := numbers.MinSpan << r.r.Bits(spanBits)
	if span > numbers.MaxSpan {
		r.Fail("a span of %d rows is above the limit of %d", span, numbers.MaxSpan)
	}
	r.r.Restart(min(span, numbers.MaxSpan))
	r.tables.empty()
	r.started = true
	return true, r.Err()
}

// Close checks that the batch is used up, and returns its first error.
func (r *Reader) Close() error { return r.r.End() }

// Err returns the batch's first error.
func (r *Reader) Err() error { return r.r.Err() }

// Fail records an error, unless there is one already.
func (r *Reader) Fail(format string, args ...any) { r.r.Fail(format, args...) }

// Arena returns the bytes that the Cells of the last [Table.Decode] point into.
func (r *Reader) Arena() []byte { return r.r.Buf }

// MaxRows is what [Writer.MaxRows] was.
func (r *Reader) MaxRows(width int) int { return maxRows(r.r.Span(), width) }

// Flag reads a yes or a no.
func (r *Reader) Flag(f *Flag) bool { return r.r.Flag(f) }

// Bool reads one bit.
func (r *Reader) Bool() bool { return r.r.Bool() }

// Bits reads n bits, at most 64.
func (r *Reader) Bits(n uint) uint64 { return r.r.Bits(n) }

// Count reads a number from 0 to limit. The error for any other names what it is.
func (r *Reader) Count(what string, limit int) int { return r.r.Count(what, limit) }

// Int reads any number.
func (r *Reader) Int() int64 { return r.r.Int() }

// List fills in from 1 to MaxList numbers.
func (r *Reader) List(l *List, numbers []int64) { l.Read(&r.r.Reader.Reader, numbers) }

// Loose reads at most limit loose bytes, which are valid until Close.
func (r *Reader) Loose(limit int) []byte { return r.r.ReadLoose(limit) }
