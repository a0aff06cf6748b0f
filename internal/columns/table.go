package columns

import "math/bits"

// A span locates a value in a writer's data or a reader's arena.
type span struct{ start, size int32 }

var null = span{size: -1}

func spanOf(start, end int) span { return span{int32(start), int32(end - start)} }

func (s span) isNull() bool { return s.size < 0 }

func (s span) in(data []byte) []byte { return data[s.start : s.start+s.size] }

// A table holds the fields of a batch, row after row.
type table struct {
	cells []span
	width int
}

func (t *table) row(i int) []span { return t.cells[i*t.width:][:t.width] }

func (w *writer) writeTable() {
	rows := len(w.cells) / w.width
	w.count(rows)
	w.count(w.width)
	w.values = resize(w.values, rows)
	for column := range w.width {
		n := 0
		for i := column; i < len(w.cells); i += w.width {
			if w.values[n] = w.cells[i]; !w.cells[i].isNull() {
				n++
			}
		}
		if w.count(rows - n); n == 0 {
			continue
		}
		if n < rows {
			w.writeNulls(column, rows)
		}
		w.writeValues(w.values[:n])
	}
}

func (w *writer) writeNulls(column, rows int) {
	bitmap := extend(&w.low, (rows+7)/8)
	clear(bitmap)
	for row := range rows {
		bitmap[row/8] |= byte(uint32(w.cells[row*w.width+column].size) >> 31 << (row % 8))
	}
}

// readTable fills in the cells. It returns the number of rows, the number of
// NULLs, and the size of all values.
func (r *reader) readTable() (rows, nulls, size int) {
	rows, r.width = r.count(maxBatch), r.count(maxBatch)
	if rows == 0 || r.width == 0 || rows > maxBatch/r.width {
		r.fail(corrupt("a batch has %d rows of %d columns", rows, r.width))
		return 0, 0, 0
	}
	r.cells, r.values = resize(r.cells, rows*r.width), resize(r.values, rows+1)
	for column := 0; column < r.width && r.err == nil; column++ {
		n := rows - r.count(rows)
		var bitmap []byte
		if 0 < n && n < rows {
			bitmap = r.readNulls(rows, rows-n)
		}
		if n > 0 {
			r.readValues(r.values[:n], codingDictionary)
		}
		if r.err == nil {
			size += r.fillColumn(column, r.values[:n], bitmap, maxBatch-size)
			nulls += rows - n
		}
	}
	if r.used > 2*size { // Work must be in proportion to output.
		r.fail(corrupt("a batch makes values that it does not use"))
	}
	return rows, nulls, size
}

func (r *reader) readNulls(rows, nulls int) []byte {
	bitmap := r.take(&r.low, (rows+7)/8)
	for _, b := range bitmap {
		nulls -= bits.OnesCount8(b)
	}
	if r.err == nil && (nulls != 0 || bitmap[len(bitmap)-1]>>((rows-1)%8)>>1 != 0) {
		r.fail(corrupt("a column's bitmap does not match its count of NULLs"))
	}
	return bitmap
}

// fillColumn spreads values over a column, and returns their size.
func (r *reader) fillColumn(column int, values []span, bitmap []byte, limit int) int {
	var size int64
	cells, width := r.cells[column:], r.width
	if len(values)*width < len(r.cells) {
		for i := 0; i < len(cells); i += width {
			cells[i] = null
		}
	}
	if bitmap == nil {
		for row, value := range values {
			cells[row*width] = value
			size += int64(value.size)
		}
	}
	for i, b := range bitmap {
		for present := ^b; present != 0 && len(values) > 0; present &= present - 1 {
			cells[(8*i+bits.TrailingZeros8(present))*width] = values[0]
			size += int64(values[0].size)
			values = values[1:]
		}
	}
	if size > int64(limit) {
		r.fail(errTooLarge)
		return 0
	}
	return int(size)
}
