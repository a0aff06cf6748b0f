package coding

import "github.com/pgpress/pgpress/internal/columns/numbers"

// front coding writes how many bytes each value shares with the start of the one before
// it in the chunk, as sorted names and paths do. The rest of each value forms a column.
type front struct {
	fitsAll
	shared numbers.Sequence
	rests  column
}

func fitFront(s *sample) coding {
	const enoughValues = 16
	size := 0
	for _, v := range s.values {
		size += len(v)
	}
	// Below that, the count costs about as much as the bytes that it saves.
	if len(s.values) < enoughValues || s.shared < 2*len(s.values) || 6*s.shared < size {
		return nil
	}
	return new(front)
}

func (c *front) encode(w *Writer, values []Value, at place) {
	shared := w.Scratch.Take(len(values))
	var last []byte
	for i, v := range values {
		n := SharedPrefix(last, w.Bytes(v))
		last = w.Bytes(v)
		shared[i] = int64(n)
		values[i] = v.slice(n, v.Size())
	}
	c.shared.Write(&w.Writer, shared, w.rowsOf(values, at))
	c.rests.encode(w, values, at.whole())
}

func (c *front) decode(r *Reader, values []Value, at place) {
	shared := r.Scratch.Take(len(values))
	c.shared.Read(&r.Reader, shared, r.rowsOf(values, at))
	c.rests.decode(r, values, at.whole())
	size, lastSize := 0, 0
	for i, v := range values {
		if uint64(shared[i]) > uint64(lastSize) {
			r.Fail("a value shares %d bytes with one of %d", shared[i], lastSize)
			return
		}
		lastSize = int(shared[i]) + v.Size()
		size += lastSize
	}
	buf, end, ok := r.makeRoom(size)
	if !ok {
		return
	}
	last := end
	for i, rest := range values {
		start := end
		end = Copy(buf, end, buf, NewValue(last, last+int(shared[i]), 0))
		end = Copy(buf, end, buf, rest)
		values[i] = NewValue(start, end, rest.row())
		last = start
	}
}
