package rows

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/pgpress/pgpress/internal/columns"
)

// A tuple is an int16 count of fields, and then an int32 length and the bytes for each.
const (
	countSize  = 2
	lengthSize = 4
	nullLength = math.MaxUint32
)

// binaryCopyHeader is how binary COPY begins, with no flags and no extension.
const binaryCopyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

// scanTuple appends the fields of the tuple at buf[at:], and returns where it ends.
// It appends nothing and returns 0 if no whole tuple is there.
func scanTuple(cells []columns.Cell, buf []byte, at int) ([]columns.Cell, int) {
	if len(buf)-at < countSize {
		return cells, 0
	}
	width := int(binary.BigEndian.Uint16(buf[at:]))
	if width == 0 || width > columns.MaxWidth {
		return cells, 0
	}
	at += countSize
	cells = slices.Grow(cells, width)
	row := cells[len(cells) : len(cells)+width]
	for i := range row {
		if len(buf)-at < lengthSize {
			return cells, 0
		}
		length := binary.BigEndian.Uint32(buf[at:])
		at += lengthSize
		switch {
		case uint(length) <= uint(len(buf)-at):
			row[i] = columns.NewCell(at, at+int(length))
			at += int(length)
		case length == nullLength:
			row[i] = columns.Null
		default:
			return cells, 0
		}
	}
	return cells[:len(cells)+width], at
}

// findTuple returns the start and the width of the first tuple in a piece of binary
// COPY at buf[at:]. The width is 0 if there is none. A piece that begins inside a
// tuple is searched for one of the expected width.
func (t *table) findTuple(buf []byte, at, expected int) (start, width int) {
	if bytes.HasPrefix(buf[at:], []byte(binaryCopyHeader)) {
		at += len(binaryCopyHeader)
	}
	count := [countSize]byte{byte(expected >> 8), byte(expected)}
	for range 64 + expected {
		var end int
		t.cells, end = scanTuple(t.cells[:0], buf, at)
		if end > 0 && (len(buf)-end <= countSize || bytes.HasPrefix(buf[end:], buf[at:at+countSize])) {
			return at, len(t.cells)
		}
		if expected == 0 || at == len(buf) {
			break
		}
		next := bytes.Index(buf[at+1:], count[:])
		if next < 0 {
			break
		}
		at += 1 + next
	}
	return 0, 0
}

// tuplesSize returns the size of the table's rows, given that of its values.
func (t *table) tuplesSize(values int) int {
	return values + lengthSize*len(t.cells) + countSize*t.rows()
}

// putTuple writes a row to out[at:], and returns where it ends.
func putTuple(out []byte, at int, buf []byte, row []columns.Cell) int {
	binary.BigEndian.PutUint16(out[at:], uint16(len(row)))
	at += countSize
	for _, v := range row {
		length := uint32(v.Size())
		if v.IsNull() {
			length = nullLength
		}
		binary.BigEndian.PutUint32(out[at:at+lengthSize], length)
		at = columns.Copy(out, at+lengthSize, buf, v)
	}
	return at
}
