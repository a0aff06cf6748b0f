package coding

import (
	"slices"

	"github.com/pgpress/pgpress/internal/columns/entropy"
)

// positions says which values of a chunk are set apart, by the gaps between them.
type positions struct{ gaps entropy.List }

// write writes indexes that rise, at least one. It overwrites them.
func (p *positions) write(w *Writer, indexes []int64) {
	w.Count(len(indexes) - 1)
	next := int64(0)
	for i, index := range indexes {
		indexes[i] = index - next
		next = index + 1
	}
	for gaps := range slices.Chunk(indexes, entropy.MaxList) {
		p.gaps.Write(&w.Writer.Writer, gaps)
	}
}

// read returns indexes below n, or none after an error.
func (p *positions) read(r *Reader, n int) []int64 {
	indexes := r.Scratch.Take(1 + r.Count("the count of values set apart", n-1))
	for gaps := range slices.Chunk(indexes, entropy.MaxList) {
		p.gaps.Read(&r.Reader.Reader, gaps)
	}
	next := int64(0)
	for i, gap := range indexes {
		if uint64(gap) >= uint64(int64(n)-next) {
			r.Fail("a position lies beyond its column")
			return nil
		}
		indexes[i] = next + gap
		next += gap + 1
	}
	return indexes
}

// separate moves the values at the indexes to apart, and closes up the others,
// which it returns.
func separate(values []Value, indexes []int64, apart []Value) []Value {
	kept, from := 0, 0
	for i, index := range indexes {
		kept += move(values[kept:], values[from:index])
		apart[i] = values[index]
		from = int(index) + 1
	}
	kept += copy(values[kept:], values[from:])
	return values[:kept]
}

// rejoin undoes separate.
func rejoin(values []Value, indexes []int64, apart []Value) {
	end := len(values)
	for i, index := range slices.Backward(indexes) {
		move(values[index+1:end], values[int(index)-i:end-i-1])
		values[index] = apart[i]
		end = int(index)
	}
}

// move is copy, without the call if there is nothing to move.
func move(dst, src []Value) int {
	if len(src) == 0 {
		return 0
	}
	return copy(dst, src)
}
