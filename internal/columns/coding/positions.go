package coding

import "github.com/pgpress/pgpress/internal/columns/entropy"

// positions says which values of a run are set apart, by the gaps between them.
type positions struct{ gaps entropy.List }

// write writes indexes that rise, at least one. It overwrites them.
func (p *positions) write(w *Writer, indexes []int64) {
	w.Count(len(indexes) - 1)
	next := int64(0)
	for i, index := range indexes {
		indexes[i] = index - next
		next = index + 1
	}
	p.gaps.Write(&w.Writer.Writer, indexes)
}

// read returns indexes below n, or none after an error.
func (p *positions) read(r *Reader, n int) []int64 {
	indexes := r.Scratch.Take(1 + r.Count("the count of values set apart", n-1))
	p.gaps.Read(&r.Reader.Reader, indexes)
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
		for ; from < int(index); from++ {
			values[kept] = values[from]
			kept++
		}
		apart[i] = values[from]
		from++
	}
	kept += copy(values[kept:], values[from:])
	return values[:kept]
}

// rejoin undoes separate.
func rejoin(values []Value, indexes []int64, apart []Value) {
	to := len(values) - 1
	for i := len(indexes) - 1; i >= 0; i-- {
		for ; to > int(indexes[i]); to-- {
			values[to] = values[to-i-1]
		}
		values[to] = apart[i]
		to--
	}
}
