package wal

import (
	"encoding/binary"

	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// The layout of a CopyData message that holds XLogData.
const (
	xLogData    = 'w'
	startAt     = wire.HeaderSize + 1
	endAt       = startAt + 8
	timeAt      = endAt + 8
	messageSize = timeAt + 8
)

// A Splitter describes stretches of one stream. The zero Splitter is ready.
type Splitter struct {
	state
	slotOf   map[string]uint8
	nextSlot int // the one to be given away next

	// inWAL says that the latest message is XLogData, and at is the position of its next byte.
	// Unlike the state, they outlast a Reset inside that message.
	inWAL bool
	at    uint64

	sections [sectionCount]pool.Buffer
	joined   pool.Buffer // a record without the page headers that interrupt it
}

// Reset forgets all earlier stretches, as the Joiner must at the same place.
func (s *Splitter) Reset() { *s = Splitter{inWAL: s.inWAL, at: s.at} }

// Split describes a stretch. It calls emit with each piece of the description, which a
// compressor should give a block of its own. Together they are at most [MaxDescription].
func (s *Splitter) Split(stretch wire.Stretch, emit func(piece []byte)) {
	for at, piece := range stretch.Pieces() {
		if piece.First {
			s.splitMessage(stretch.Bytes[at-wire.HeaderSize : at+len(piece.Body)])
		} else {
			s.splitData(piece.Body)
		}
	}
	s.finish(emit)
}

func (s *Splitter) finish(emit func(piece []byte)) {
	const ownBlock = 2 << 10 // pays for a block's own statistics
	piece := &s.joined
	piece.B = piece.B[:0]
	piece.Grow(sectionCount * binary.MaxVarintLen32)
	for i := range sectionCount - 1 {
		piece.B = binary.AppendUvarint(piece.B, uint64(len(s.sections[i].B)))
	}
	for i := range s.sections {
		section := &s.sections[i]
		if len(piece.B) >= ownBlock && len(section.B) >= ownBlock {
			emit(piece.B)
			piece.B = piece.B[:0]
		}
		piece.Append(section.B)
		section.Release()
	}
	emit(piece.B)
	piece.Release()
}

func (s *Splitter) splitMessage(message []byte) {
	s.inWAL = len(message) >= messageSize && message[0] == wire.CopyData && message[wire.HeaderSize] == xLogData
	if !s.inWAL {
		s.splitData(message)
		return
	}
	size := big.Uint32(message[1:]) - (messageSize - 1)
	start, end, time := big.Uint64(message[startAt:]), big.Uint64(message[endAt:]), big.Uint64(message[timeAt:])
	s.at = start
	s.correctPosition()
	s.step(stepMessage, int64(size), int64(end-start-uint64(size)), int64(time-s.time))
	s.time = time
	s.splitData(message[messageSize:])
}

// step writes a step that consists of numbers.
func (s *Splitter) step(kind byte, numbers ...int64) {
	steps := &s.sections[stepSection]
	steps.Grow(1 + len(numbers)*binary.MaxVarintLen64)
	steps.B = append(steps.B, kind)
	for _, n := range numbers {
		steps.B = binary.AppendVarint(steps.B, n)
	}
}

func (s *Splitter) correctPosition() {
	if s.position != s.at {
		s.step(stepPosition, int64(s.at-s.position))
		s.position = s.at
	}
}

func (s *Splitter) loose(p []byte) {
	if len(p) > 0 {
		s.step(stepLoose, int64(len(p)))
		s.sections[rowSection].Append(p)
		s.position += uint64(len(p))
	}
}

func (s *Splitter) splitData(data []byte) {
	if s.inWAL {
		s.correctPosition()
		s.splitWAL(data)
		s.at = s.position
		return
	}
	for at := findDataPage(data); at >= 0; at = findDataPage(data) {
		s.loose(data[:at])
		s.step(stepDataPage)
		foldPage(s.put(pageSection, data[at:at+pageSize]))
		data = data[at+pageSize:]
	}
	s.loose(data)
}

// put adds bytes to a section, and returns their place there.
func (s *Splitter) put(section int, p []byte) []byte {
	b := &s.sections[section]
	b.Append(p)
	return b.B[len(b.B)-len(p):]
}

// splitWAL looks for a record wherever one may begin, so it needs to know nothing of what came before.
func (s *Splitter) splitWAL(data []byte) {
	s.learnPageStyle(data)
	var d draft
	for at := int(-s.position % alignment); at < len(data); {
		record, size := s.gather(data[at:], s.position+uint64(at))
		if record == nil || checksum(record) != little.Uint32(record[crcAt:]) || !d.read(record, s.pageStyle) {
			at += size
			continue
		}
		s.loose(data[:at])
		s.splitRecord(record, &d)
		s.position += uint64(size)
		data, at = data[at+size:], 0
	}
	s.loose(data)
}

func (s *Splitter) learnPageStyle(data []byte) {
	for at := int(-s.position % pageSize); at+pageHeaderSize <= len(data); at += pageSize {
		style := little.Uint64(data[at:]) &^ continuesFlag
		if style&longFlag != 0 || little.Uint64(data[at+addressAt:]) != s.position+uint64(at) {
			continue
		}
		if style != s.pageStyle {
			s.step(stepPageStyle, int64(style))
			s.pageStyle = style
		}
		return
	}
}

// gather returns what may be a record at the front of data, if all of it is there, with the page
// headers and the padding that the Joiner would give it. size is how much of data that takes, or else
// how much to skip: all that was read, so that false records cannot make the search quadratic.
func (s *Splitter) gather(data []byte, position uint64) (record []byte, size int) {
	if position%pageSize == 0 {
		if !s.hasPageHeader(data, position, 0) {
			return nil, alignment
		}
		size = pageHeaderSize
	}
	if len(data)-size < headerSize {
		return nil, alignment
	}
	claimed := little.Uint32(data[size:])
	if claimed < headerSize || claimed > uint32(len(data)-size) {
		return nil, alignment
	}
	length := int(claimed)
	start := position + uint64(size)
	room := leftInPage(start)
	if room >= headerSize && !isBehind(little.Uint64(data[size+previousAt:]), start) {
		return nil, alignment
	}
	if align(length) <= min(room, len(data)-size) {
		record = data[size : size+align(length)]
		size += len(record)
	} else if record, size = s.gatherPages(data, position, size, length); record == nil {
		return nil, size
	}
	for _, padding := range record[length:] {
		if padding != 0 {
			return nil, size
		}
	}
	return record[:length], size
}

// isBehind reports whether a record at start may point back to previous. A segment of WAL has at most 1 GiB.
func isBehind(previous, start uint64) bool { return start-previous-1 < 1<<30 }

// gatherPages joins the pieces of a record that begins at data[at].
func (s *Splitter) gatherPages(data []byte, position uint64, at, length int) (record []byte, size int) {
	s.joined.B = s.joined.B[:0]
	for {
		n := min(align(length)-len(s.joined.B), leftInPage(position+uint64(at)))
		if at+n > len(data) {
			return nil, len(data)
		}
		last := len(s.joined.B)+n == align(length)
		if !last && !s.hasPageHeader(data[at+n:], position+uint64(at+n), length-len(s.joined.B)-n) {
			return nil, max(at, alignment)
		}
		s.joined.Append(data[at : at+n])
		if last {
			return s.joined.B, at + n
		}
		at += n + pageHeaderSize
	}
}

func (s *Splitter) hasPageHeader(data []byte, position uint64, remaining int) bool {
	return len(data) >= pageHeaderSize && [pageHeaderSize]byte(data) == pageHeader(s.pageStyle, position, remaining)
}

// A draft is a record, taken apart into a template and the values of its fields.
type draft struct {
	layout
	template [maxTemplate + maxHeaderSize]byte
	size     int // of the template
	values   [maxFields]uint32
}

// read reports whether the headers of a record account for exactly its length.
func (d *draft) read(record []byte, pageStyle uint64) bool {
	*d = draft{size: kindSize}
	copy(d.template[:], record[kindAt:crcAt])
	copy(d.template[kindSize:], record[headerSize:])
	left := int64(len(record) - headerSize)
	for left > 0 {
		first := d.count
		end, ok := d.addHeader(d.template[:], d.size, compressedFlags(pageStyle))
		if !ok {
			return false
		}
		left -= int64(end - d.size)
		d.size = end
		for i := first; i < d.count; i++ {
			f := d.fields[i]
			d.values[i] = f.get(d.template[:])
			f.put(d.template[:], 0)
			if f.role != plainNumber {
				left -= int64(d.values[i])
			}
		}
	}
	return left == 0
}

func (s *Splitter) splitRecord(record []byte, d *draft) {
	if previous := little.Uint64(record[previousAt:]); previous != s.previous {
		s.step(stepPrevious, int64(s.position-previous))
	}
	s.previous = recordStart(s.position)

	slot := s.slotFor(d)
	shape := &s.slots[slot]
	steps := &s.sections[stepSection]
	steps.Grow(1 + (1+maxFields)*binary.MaxVarintLen32)
	steps.B = s.appendXID(append(steps.B, stepRecord+slot), little.Uint32(record[xidAt:]))
	for i, value := range d.values[:d.count] {
		steps.B = binary.AppendVarint(steps.B, int64(int32(value-shape.values[i])))
		shape.values[i] = value
	}

	parts := record[headerSize+d.size-kindSize:]
	for i, f := range d.fields[:d.count] {
		if f.role != plainNumber && d.values[i] > 0 {
			s.splitPart(shape, f.role, parts[:d.values[i]])
			parts = parts[d.values[i]:]
		}
	}
}

// appendXID writes 0 for a record outside any transaction, and else one more than the folded difference.
func (s *Splitter) appendXID(steps []byte, xid uint32) []byte {
	if xid == 0 {
		return append(steps, 0)
	}
	difference := int32(xid - s.xid)
	s.xid = xid
	return binary.AppendUvarint(steps, 1+uint64(uint32(difference<<1^difference>>31)))
}

func (s *Splitter) splitPart(shape *shape, r role, part []byte) {
	switch {
	case r == imageLength:
		foldPage(s.put(pageSection, part))
	case r == mainLength:
		n := min(len(part), mainMemory)
		subtract(s.put(stepSection, part[:n]), shape.main[:])
		copy(shape.main[:], part)
		s.put(rowSection, part[n:])
	case shape.dataSection() == indexSection:
		subtract(s.put(indexSection, part), shape.key[:])
		copy(shape.key[:], part)
	default:
		s.put(rowSection, part)
	}
}

// slotFor finds the slot with a record's shape, or else gives it the one that was filled longest ago.
func (s *Splitter) slotFor(d *draft) uint8 {
	template := d.template[:d.size]
	if slot, ok := s.slotOf[string(template)]; ok && s.slots[slot].layout == d.layout {
		return slot
	}
	if s.slotOf == nil {
		s.slotOf = map[string]uint8{}
	}
	slot := uint8(s.nextSlot)
	s.nextSlot = (s.nextSlot + 1) % slotCount
	if int(slot) == len(s.slots) {
		s.slots = append(s.slots, shape{})
	}
	delete(s.slotOf, s.slots[slot].template)
	s.slots[slot] = shape{template: string(template), layout: d.layout}
	s.slotOf[s.slots[slot].template] = slot
	s.step(stepShape, int64(slot), int64(d.size))
	s.put(stepSection, template)
	return slot
}
