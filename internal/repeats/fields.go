package repeats

import (
	"encoding/binary"
	"math"
)

// A list of fields is a DataRow's body, or the parameters in a Bind: a count of
// 16 bits, then for each field a length of 32 bits and that many bytes.
const (
	countSize  = 2
	lengthSize = 4
	nullLength = 0xffffffff
)

func countOf(list []byte) int { return int(binary.BigEndian.Uint16(list)) }

// measureFields returns the size of the list of fields that p begins with.
func measureFields(p []byte) (size int, ok bool) {
	if len(p) < countSize {
		return 0, false
	}
	size = countSize
	for range binary.BigEndian.Uint16(p) {
		if len(p)-size < lengthSize {
			return 0, false
		}
		length := binary.BigEndian.Uint32(p[size:])
		size += lengthSize
		if length == nullLength {
			continue
		}
		if length > uint32(len(p)-size) {
			return 0, false
		}
		size += int(length)
	}
	return size, true
}

// fieldAt locates the field whose length is at p[at]. A NULL is empty.
func fieldAt(p []byte, at int) (field span, null bool) {
	length := binary.BigEndian.Uint32(p[at:])
	start := at + lengthSize
	if length == nullLength {
		return span{start, start}, true
	}
	return span{start, start + int(length)}, false
}

// writeFields writes a valid list without its count. above is nil, or a list of as many fields.
func (w *valueWriter) writeFields(list, above []byte) {
	count := countOf(list)
	start := atFieldBelow
	if above == nil {
		start = atField
	}
	field := span{end: countSize}
	fieldAbove := field
	for range count {
		var valueAbove []byte
		if above != nil {
			fieldAbove, _ = fieldAt(above, fieldAbove.end)
			valueAbove = above[fieldAbove.start:fieldAbove.end]
		}
		var null bool
		field, null = fieldAt(list, field.end)
		if null {
			w.writeSymbol(start, symbolNull)
		} else {
			w.writeValue(start, list[field.start:field.end], valueAbove)
		}
	}
}

// readFields reads a list that has none above it.
func (r *valueReader) readFields() error {
	count, err := r.readNumber()
	if err != nil {
		return err
	}
	return r.readCountedFields(count)
}

func (r *valueReader) readCountedFields(count int) error {
	if err := r.putCount(count); err != nil {
		return err
	}
	for range count {
		if err := r.readFieldWithLength(atField, span{}); err != nil {
			return err
		}
	}
	return nil
}

// readFieldsBelow reads a list that follows the one at an offset in the output.
func (r *valueReader) readFieldsBelow(offset int) error {
	count := countOf(r.out.B[offset:])
	if err := r.putCount(count); err != nil {
		return err
	}
	above := span{end: offset + countSize}
	for range count {
		above, _ = fieldAt(r.out.B, above.end)
		if err := r.readFieldWithLength(atFieldBelow, above); err != nil {
			return err
		}
	}
	return nil
}

func (r *valueReader) putCount(count int) error {
	if count > math.MaxUint16 {
		return corrupt("a list has %d items", count)
	}
	room, err := r.extend(countSize)
	if err == nil {
		binary.BigEndian.PutUint16(room, uint16(count))
	}
	return err
}

func (r *valueReader) readFieldWithLength(c context, above span) error {
	if _, err := r.extend(lengthSize); err != nil {
		return err
	}
	start := len(r.out.B)
	null, err := r.readField(c, above)
	length := uint32(len(r.out.B) - start)
	if null {
		length = nullLength
	}
	binary.BigEndian.PutUint32(r.out.B[start-lengthSize:], length)
	return err
}

// LongBytes sums the sizes of a row's fields that have at least so many bytes.
func LongBytes(row []byte, least int) (sum int) {
	for field := (span{end: countSize}); field.end < len(row); {
		field, _ = fieldAt(row, field.end)
		if size := field.end - field.start; size >= least {
			sum += size
		}
	}
	return sum
}
