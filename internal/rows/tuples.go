package rows

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/wire"
)

// A tuple is an int16 count of fields, and then an int32 length and the bytes for each.
const (
	countSize  = 2
	lengthSize = 4
	nullLength = math.MaxUint32
)

// binaryHeader is how binary COPY begins, with no flags and no extension.
const binaryHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

func hasBinaryHeader(p []byte) bool { return bytes.HasPrefix(p, []byte(binaryHeader)) }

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
	cells = slices.Grow(cells, width)
	count, at := scanFields(cells[len(cells):len(cells)+width], buf, at+countSize)
	if count < width {
		return cells, 0
	}
	return cells[:len(cells)+width], at
}

// scanFields fills in fields as long as they are whole. It returns their count, and where they end.
func scanFields(fields []columns.Cell, buf []byte, at int) (count, end int) {
	for i := range fields {
		if len(buf)-at < lengthSize {
			return i, at
		}
		switch length, start := binary.BigEndian.Uint32(buf[at:]), at+lengthSize; {
		case uint(length) <= uint(len(buf)-start):
			at = start + int(length)
			fields[i] = columns.NewCell(start, at)
		case length == nullLength:
			at = start
			fields[i] = columns.Null
		default:
			return i, at
		}
	}
	return len(fields), at
}

// writeTuples writes a piece of binary COPY, or of a DataRow.
func (b *batchWriter) writeTuples(start, end int, typ byte) {
	f := b.flow
	at := start - len(f.tail)
	if f.column == 0 && f.missing == 0 && bytes.HasPrefix([]byte(binaryHeader), b.bytes(at, min(at+len(binaryHeader), end))) {
		if end-at < len(binaryHeader) {
			b.endWithTail(at, start, end)
			return
		}
		at += len(binaryHeader)
		b.writeLoose(start, at)
		start = at
		f.restartAt(inStep)
		f.hasHeader = true
	}
	for start < end {
		if f.state == lost || b.isErratic() {
			at = b.recoverTuples(start, end, typ)
		} else {
			at = b.writeTupleGrid(at, start, end, typ)
		}
		start = max(start, at)
	}
}

// writeTupleGrid writes the fields from at on, of which the reader has all before sent. It
// returns where they end.
func (b *batchWriter) writeTupleGrid(at, sent, end int, typ byte) int {
	f, buf := b.flow, b.w.Arena()[:end]
	if f.column == 0 && f.missing == 0 && end-at >= countSize && (typ == wire.DataRow || f.shape.width == 0 || f.shape.isLines()) {
		f.shape = shape{width: int(binary.BigEndian.Uint16(buf[at:]))}
		if f.shape.width == 0 || f.shape.width > columns.MaxWidth || typ == wire.CopyData && !f.hasHeader && f.shape.width != b.copy.Columns {
			f.shape.width = 0
			f.lose()
			return sent
		}
	}
	width := max(f.shape.width, 1)
	c, cells := cut{first: f.column, skip: sent - at}, b.grid.cells[:0]
	if f.missing > 0 {
		n := min(f.missing, end-at)
		cells = append(cells, columns.NewCell(at, at+n))
		c.skip = f.prefixSize()
		at += n
		if f.missing -= n; f.missing == 0 {
			f.column = (f.column + 1) % width
		}
	}
	for room := b.maxRows(cmp.Or(f.rowSize, end-at), width)*width - c.first; f.missing == 0 && len(cells) < room; f.column = 0 {
		fields := at + f.prefixSize() - lengthSize
		if fields > end || f.column == 0 && int(binary.BigEndian.Uint16(buf[at:])) != width {
			break
		}
		cells = slices.Grow(cells, width)
		count, next := scanFields(cells[len(cells):len(cells)+width-f.column], buf, fields)
		cells = cells[:len(cells)+count]
		if count > 0 {
			at = next
		}
		if f.column += count; f.column < width {
			break
		}
	}
	isFull := c.first+len(cells) == b.w.MaxRows(width)*width

	// What is left is the start of a field, or else no tuple.
	rest, value := buf[at:], at+f.prefixSize()
	switch {
	case len(rest) == 0, isFull:
	case f.column == 0 && len(rest) >= countSize && int(binary.BigEndian.Uint16(rest)) != width,
		value <= end && binary.BigEndian.Uint32(buf[value-lengthSize:]) > wire.MaxBody:
		f.state = lost
	case len(rest) > maxSkip:
		cells = append(cells, columns.NewCell(value, end))
		f.missing = int(binary.BigEndian.Uint32(buf[value-lengthSize:])) - (end - value)
		c.missing, at = f.missing, end
	}
	if b.grid.cells = cells; len(cells) > 0 {
		b.writeGrid(f.shape, c, at-sent)
		sent, f.tail = at, f.tail[:0]
	}
	switch {
	case f.state == lost:
		f.lose()
		return sent
	case !isFull:
		b.endWithTail(at, sent, end)
		return end
	}
	return at
}

// prefixSize returns how many bytes stand before the next field's value.
func (f *flow) prefixSize() int {
	if f.column == 0 {
		return countSize + lengthSize
	}
	return lengthSize
}

// recoverTuples writes the bytes up to the next tuple that another one follows, and returns where that is.
func (b *batchWriter) recoverTuples(start, end int, typ byte) int {
	f, buf := b.flow, b.w.Arena()[:end]
	f.lose()
	width := cmp.Or(f.shape.width, b.copy.Columns)
	if typ == wire.DataRow || width == 0 || f.shape.isLines() || b.isErratic() {
		b.writeOpaque(start, end)
		return end
	}
	count := [countSize]byte{byte(width >> 8), byte(width)}
	for at, tries := start, 0; tries < 64+width; tries++ {
		found := bytes.Index(buf[at:], count[:])
		if found < 0 {
			break
		}
		at += found
		if _, next := scanTuple(b.grid.cells[:0], buf, at); next > 0 && (next == end || bytes.HasPrefix(buf[next:], count[:])) {
			b.writeLoose(start, at)
			f.shape = shape{width: width}
			f.restartAt(inStep)
			return at
		}
		at++
	}
	if f.shape.width > 0 {
		b.writeLoose(start, end) // There are fields here, which must not be compared.
	} else {
		b.writeOpaque(start, end)
	}
	return end
}

func putCount(out []byte, at, count int) int {
	binary.BigEndian.PutUint16(out[at:], uint16(count))
	return at + countSize
}

func setLength(out []byte, at int, length uint32) {
	binary.BigEndian.PutUint32(out[at:at+lengthSize], length)
}

// putFields writes fields of a tuple to out[at:], and returns where they end.
func putFields(out []byte, at int, arena []byte, fields []columns.Cell) int {
	for _, v := range fields {
		length := uint32(v.Size())
		if v.IsNull() {
			length = nullLength
		}
		setLength(out, at, length)
		at = columns.Copy(out, at+lengthSize, arena, v)
	}
	return at
}
