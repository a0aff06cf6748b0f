package columns

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/pgpress/pgpress/internal/codec"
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
}

// Reset forgets all earlier batches, and empties their Tables.
func (r *Reader) Reset() {
	r.started = false
	r.tables.empty()
}

var (
	errHeader      = errors.New("a batch has a bad header")
	errTooMuchText = errors.New("a batch has too much text")
)

// Open starts on a batch, which must not change until Close. It reports whether the
// batch restarts, in which case it has emptied the Tables.
func (r *Reader) Open(batch []byte, text *codec.Decoder) (restarted bool, err error) {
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
	r.r.Begin(batch[:flagsSize], batch[flagsSize:][:streamSize])
	rest, limit := batch[flagsSize+streamSize:], maxSections-int(flagsSize+streamSize)
	switch {
	case header&compressedText != 0:
		if err := Decompress(text, rest, limit, r.r.AddText); err != nil {
			return false, err
		}
	case len(rest) > limit:
		return false, errTooMuchText
	default:
		r.r.AddText(rest)
	}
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

// Decompress passes to add what some whole zstd blocks hold, which is at most limit bytes.
func Decompress(stream *codec.Decoder, blocks []byte, limit int, add func([]byte)) error {
	for {
		plain, n, err := stream.Decode(blocks)
		switch {
		case errors.Is(err, io.EOF):
			return errors.New("the zstd frame ends inside a batch")
		case err != nil:
			return err
		case len(plain) > limit:
			return errTooMuchText
		case len(plain) == 0 && stream.InBlock():
			return errors.New("a batch ends inside a zstd block")
		case len(plain) == 0:
			return nil
		}
		add(plain)
		limit -= len(plain)
		blocks = blocks[n:]
	}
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

// Loose reads at most limit loose bytes, which are valid until Close.
func (r *Reader) Loose(limit int) []byte { return r.r.ReadText(limit) }
