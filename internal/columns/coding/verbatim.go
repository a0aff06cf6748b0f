package coding

import (
	"bytes"

	"github.com/pgpress/pgpress/internal/columns/entropy"
	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// verbatim is the coding of last resort, which leaves the values to zstd. Each ends
// with a zero byte, which zstd takes into its matches, or else has its size written.
type verbatim struct {
	fitsAll
	isSized entropy.Flag
	sizes   *numbers.Sequence
}

// fitsAll is part of a coding that has no parameters and no exceptions.
type fitsAll struct{}

func (fitsAll) parameters(header)                                               {}
func (fitsAll) findExceptions(_ *Writer, _ []Value, exceptions []int64) []int64 { return exceptions }

func fitVerbatim(*sample) coding { return new(verbatim) }

func (c *verbatim) sizeSequence() *numbers.Sequence {
	if c.sizes == nil {
		c.sizes = new(numbers.Sequence)
	}
	return c.sizes
}

func (c *verbatim) encode(w *Writer, values []Value, at place) {
	isLong := totalSize(values) >= 1<<10
	if isLong {
		w.endText()
	}
	start := len(w.Text.Buf)
	sized := len(values) >= 4 && haveOneSize(values)
	if !sized {
		for _, v := range values {
			w.Text.Buf = append(append(w.Text.Buf, w.Bytes(v)...), 0)
		}
		sized = bytes.Count(w.Text.Buf[start:], []byte{0}) > len(values)
	}
	if w.Flag(&c.isSized, sized) {
		w.Text.Buf = w.Text.Buf[:start]
		sizes := w.Scratch.Take(len(values))
		for i, v := range values {
			w.Text.Buf = append(w.Text.Buf, w.Bytes(v)...)
			sizes[i] = int64(v.Size())
		}
		c.sizeSequence().Write(&w.Writer, sizes, w.rowsOf(values, at))
	}
	if isLong {
		w.endText()
	}
}

func haveOneSize(values []Value) bool {
	for _, v := range values {
		if v.Size() != values[0].Size() {
			return false
		}
	}
	return true
}

func (c *verbatim) decode(r *Reader, values []Value, at place) {
	if r.Flag(&c.isSized) {
		sizes := r.Scratch.Take(len(values))
		c.sizeSequence().Read(&r.Reader, sizes, r.rowsOf(values, at))
		for i, size := range sizes {
			values[i] = values[i].withBytes(r.takeText(size))
		}
		return
	}
	for i := 0; i < len(values) && r.Err() == nil; i++ {
		values[i] = values[i].withBytes(r.takeTerminated())
	}
}
