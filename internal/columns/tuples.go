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
	start, ok := r.output(rows*(wire.HeaderSize+countSize+lengthSize*r.width) + size)
	if !ok {
		return nil
	}
	at := start
	for row := range rows {
		at = r.arena.putTuple(at, typ, r.row(row))
	}
	return r.arena[start:at]
}

func (a *arena) putTuple(start int, typ byte, cells []span) int {
	at := start + wire.HeaderSize + countSize
	for _, cell := range cells {
		binary.BigEndian.PutUint32(a.window(at)[:], uint32(cell.size))
		if cell.size = max(cell.size, 0); cell.size <= slack {
			at = a.putShort(at+lengthSize, cell)
		} else {
			at = a.put(at+lengthSize, cell)
		}
	}
	a.putHeader(start, at, typ)
	binary.BigEndian.PutUint16(a.window(start)[wire.HeaderSize:], uint16(len(cells)))
	return at
}

// putHeader completes the message that lies between start and end.
func (a *arena) putHeader(start, end int, typ byte) {
	header := a.window(start)
	header[0] = typ
	binary.BigEndian.PutUint32(header[1:], uint32(end-start-1))
}
