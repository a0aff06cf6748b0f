package columns

import (
	"encoding/binary"
	"math"

	"github.com/pgpress/pgpress/internal/wire"
)

// A tuple is the body of a DataRow, or of a CopyData in binary COPY TO: a count
// of fields, and each field after its length.
const countSize, lengthSize = 2, 4

// parseTuples takes the messages at the front of p that are tuples of one type
// and width, and returns their size.
func (w *writer) parseTuples(p []byte) (n int) {
	first, body, _, ok := wire.Cut(p)
	if !ok || !rowTypes[first] || len(body) < countSize+lengthSize {
		return 0
	}
	w.data, w.width = p, int(binary.BigEndian.Uint16(body))
	for {
		typ, body, _, ok := wire.Cut(p[n:])
		if !ok || typ != first || !w.addTuple(body, n+wire.HeaderSize) {
			break
		}
		n += wire.HeaderSize + len(body)
	}
	if n > 0 {
		w.head = append(w.head, byte(layoutTuples), first)
	}
	return n
}

func (w *writer) addTuple(body []byte, offset int) bool {
	if len(body) < countSize+lengthSize*w.width || int(binary.BigEndian.Uint16(body)) != w.width {
		return false
	}
	cells, at := w.cells, countSize
	for range w.width {
		if at+lengthSize > len(body) {
			return false
		}
		size := int32(binary.BigEndian.Uint32(body[at:]))
		if at += lengthSize; size < null.size || int(size) > len(body)-at {
			return false
		}
		cells = append(cells, span{int32(offset + at), size})
		at += int(max(size, 0))
	}
	if at == len(body) {
		w.cells = cells
	}
	return at == len(body)
}

func (r *reader) readTuples() []byte {
	typ := r.byte()
	rows, _, size := r.readTable()
	if r.width > math.MaxUint16 {
		r.fail(corrupt("a tuple has %d fields", r.width))
	}
	out := r.output(&r.out, rows*(wire.HeaderSize+countSize+lengthSize*r.width)+size)
	if out == nil {
		return nil
	}
	at, data := 0, r.data
	for cells := r.cells; len(cells) > 0; cells = cells[r.width:] {
		start := at
		at += wire.HeaderSize + countSize
		for _, cell := range cells[:r.width] {
			binary.BigEndian.PutUint32(out[at:], uint32(cell.size))
			cell.size = max(cell.size, 0)
			at = put(out, at+lengthSize, data, cell)
		}
		putHeader(out[start:], typ, at-start-wire.HeaderSize)
		binary.BigEndian.PutUint16(out[start+wire.HeaderSize:], uint16(r.width))
	}
	return out[:at]
}

func putHeader(dst []byte, typ byte, size int) {
	dst[0] = typ
	binary.BigEndian.PutUint32(dst[1:], uint32(size+lengthSize))
}
