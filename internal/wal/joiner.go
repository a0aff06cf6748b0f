package wal

import (
	"encoding/binary"
	"slices"

	"github.com/pgpress/pgpress/internal/wire"
)

// A Joiner makes stretches again from what a [Splitter] emitted. The zero Joiner is ready.
// After an error it is good only for Reset.
type Joiner struct {
	state
	sections [sectionCount][]byte
	out      []byte
	limit    int // of len(out)
	err      error
}

// Reset forgets all earlier stretches.
func (j *Joiner) Reset() { *j = Joiner{} }

// Join appends the stretch that a description stands for, unless it has more than limit bytes.
func (j *Joiner) Join(dst, description []byte, limit int) ([]byte, error) {
	j.out, j.limit = dst, len(dst)+limit
	j.cutSections(description)
	for len(j.sections[stepSection]) > 0 && j.err == nil {
		j.follow(j.take(stepSection, 1)[0])
	}
	for _, section := range j.sections {
		if len(section) > 0 {
			j.fail("%d bytes of a section are left over", len(section))
		}
	}
	dst = j.out
	j.out, j.sections = nil, [sectionCount][]byte{}
	return dst, j.err
}

func (j *Joiner) fail(format string, args ...any) {
	if j.err == nil {
		j.err = corrupt(format, args...)
	}
}

func (j *Joiner) cutSections(description []byte) {
	var sizes [sectionCount - 1]uint64
	j.sections[stepSection] = description
	for i := range sizes {
		sizes[i] = j.unsigned()
	}
	const last = sectionCount - 1
	j.sections[last] = j.sections[stepSection]
	for i, size := range sizes {
		j.sections[i] = j.take(last, size)
	}
}

// take returns the next bytes of a section, or none if it has too few.
func (j *Joiner) take(section int, n uint64) []byte {
	p := j.sections[section]
	if n > uint64(len(p)) {
		j.fail("%d bytes are wanted of a section that has %d left", n, len(p))
		return nil
	}
	j.sections[section] = p[n:]
	return p[:n]
}

func (j *Joiner) unsigned() uint64 {
	n, size := binary.Uvarint(j.sections[stepSection])
	if size <= 0 {
		j.fail("a number is cut short or too long")
		return 0
	}
	j.sections[stepSection] = j.sections[stepSection][size:]
	return n
}

// signed returns a number in two's complement.
func (j *Joiner) signed() uint64 { return unfold(j.unsigned()) }

func unfold(n uint64) uint64 { return n>>1 ^ -(n & 1) }

// extend lengthens the output by n bytes, or by none if that would pass the limit.
func (j *Joiner) extend(n int) []byte {
	start := len(j.out)
	if n > j.limit-start {
		j.fail("they yield more than the limit")
		return nil
	}
	j.out = slices.Grow(j.out, n)[:start+n]
	return j.out[start:]
}

// put adds bytes to the output, and returns their place there.
func (j *Joiner) put(p []byte) []byte {
	place := j.extend(len(p))
	copy(place, p)
	return place
}

func (j *Joiner) follow(step byte) {
	switch step {
	case stepLoose:
		j.position += uint64(len(j.put(j.take(rowSection, j.signed()))))
	case stepMessage:
		j.joinMessage()
	case stepPosition:
		j.position += j.signed()
	case stepPrevious:
		j.previous = j.position - j.signed()
	case stepPageStyle:
		j.pageStyle = j.signed()
	case stepDataPage:
		unfoldPage(j.put(j.take(pageSection, pageSize)))
	case stepShape:
		j.readShape()
	default:
		j.joinRecord(int(step - stepRecord))
	}
}

func (j *Joiner) joinMessage() {
	size := uint32(j.signed())
	end := j.position + uint64(size) + j.signed()
	j.time += j.signed()
	header := [messageSize]byte{0: wire.CopyData, wire.HeaderSize: xLogData}
	big.PutUint32(header[1:], size+messageSize-1)
	big.PutUint64(header[startAt:], j.position)
	big.PutUint64(header[endAt:], end)
	big.PutUint64(header[timeAt:], j.time)
	j.put(header[:])
}

func (j *Joiner) readShape() {
	slot, size := j.signed(), j.signed()
	if slot > uint64(len(j.slots)) || slot >= slotCount || size < kindSize || size > maxTemplate {
		j.fail("slot %d cannot take a shape of %d bytes", slot, size)
		return
	}
	s := shape{template: string(j.take(stepSection, size))}
	var template [maxTemplate + maxHeaderSize]byte
	copy(template[:], s.template)
	for at := kindSize; at != len(s.template); {
		var ok bool
		if at, ok = s.addHeader(template[:], at, compressedFlags(j.pageStyle)); !ok || at > len(s.template) {
			j.fail("a shape does not consist of whole headers")
			return
		}
	}
	if int(slot) == len(j.slots) {
		j.slots = append(j.slots, s)
	} else {
		j.slots[slot] = s
	}
}

func (j *Joiner) joinRecord(slot int) {
	if slot >= len(j.slots) {
		j.fail("slot %d holds no shape", slot)
		return
	}
	shape := &j.slots[slot]
	start := len(j.out)
	headers := j.extend(headerSize + len(shape.template) - kindSize)
	if j.err != nil {
		return
	}
	little.PutUint32(headers[xidAt:], j.readXID())
	little.PutUint64(headers[previousAt:], j.previous)
	copy(headers[kindAt:crcAt], shape.template)
	// The template lies where its headers belong, and its kind in the place of the CRC for now.
	copy(headers[crcAt:], shape.template)
	fields := shape.fields[:shape.count]
	for i, f := range fields {
		shape.values[i] += uint32(j.signed())
		f.put(headers[crcAt:], shape.values[i])
	}
	for i, f := range fields {
		if f.role != plainNumber && shape.values[i] > 0 {
			j.joinPart(shape, f.role, uint64(shape.values[i]))
		}
	}

	record := j.out[start:]
	little.PutUint32(record[lengthAt:], uint32(len(record)))
	little.PutUint32(record[crcAt:], checksum(record))
	clear(j.extend(align(len(record)) - len(record)))
	j.previous = recordStart(j.position)
	j.insertPageHeaders(start, len(record))
	j.position += uint64(len(j.out) - start)
}

func (j *Joiner) readXID() uint32 {
	code := j.unsigned()
	if code == 0 {
		return 0
	}
	j.xid += uint32(unfold(code - 1))
	return j.xid
}

func (j *Joiner) joinPart(shape *shape, r role, size uint64) {
	switch {
	case r == imageLength:
		unfoldPage(j.put(j.take(pageSection, size)))
	case r == mainLength:
		n := min(size, mainMemory)
		part := j.put(j.take(stepSection, n))
		add(part, shape.main[:])
		copy(shape.main[:], part)
		j.put(j.take(rowSection, size-n))
	case shape.dataSection() == indexSection:
		part := j.put(j.take(indexSection, size))
		add(part, shape.key[:])
		copy(shape.key[:], part)
	default:
		j.put(j.take(rowSection, size))
	}
}

// insertPageHeaders spreads the record at out[start:], which has a length and its padding, over its pages.
func (j *Joiner) insertPageHeaders(start, length int) {
	const perPage = pageSize - pageHeaderSize
	first := int(-j.position % pageSize) // how much of the record lies before the first header
	end := len(j.out) - start
	if end <= first {
		return
	}
	pages := (end - first + perPage - 1) / perPage
	if j.extend(pages * pageHeaderSize); j.err != nil {
		return
	}
	record := j.out[start:]
	for page := pages - 1; page >= 0; page-- {
		from, to := first+page*perPage, first+page*pageSize
		copy(record[to+pageHeaderSize:], record[from:end])
		remaining := length - from
		if from == 0 {
			remaining = 0
		}
		header := pageHeader(j.pageStyle, j.position+uint64(to), remaining)
		copy(record[to:], header[:])
		end = from
	}
}
