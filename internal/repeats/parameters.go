package repeats

import "encoding/binary"

const (
	formatSize = 2
	oidSize    = 4
	// A type below this is written as a number, and any other in 32 bits.
	firstLargeOID = 1 << 16
)

// measureParameters returns the size of the formats and parameters that p begins
// with, if PostgreSQL would accept them.
func measureParameters(p []byte) (size int, ok bool) {
	if len(p) < countSize || len(p) < countSize+formatSize*countOf(p) {
		return 0, false
	}
	formats, fields := splitParameters(p)
	for i := 0; i < len(formats); i += formatSize {
		if binary.BigEndian.Uint16(formats[i:]) > 1 {
			return 0, false
		}
	}
	size, ok = measureFields(fields)
	return countSize + len(formats) + size, ok && (countOf(p) <= 1 || countOf(p) == countOf(fields))
}

func splitParameters(p []byte) (formats, fields []byte) {
	end := countSize + formatSize*countOf(p)
	return p[countSize:end], p[end:]
}

func (w *valueWriter) writeParameters(p []byte) {
	formats, fields := splitParameters(p)
	w.writeNumber(countOf(fields))
	switch countOf(p) {
	case countOf(fields):
		w.writeChoice(formatEach)
	case 0:
		w.writeChoice(formatNone)
	default:
		w.writeChoice(formatOne)
	}
	for i := 0; i < len(formats); i += formatSize {
		w.write(uint64(formats[i+1]), 1)
	}
	w.writeFields(fields, nil)
}

func (r *valueReader) readParameters() error {
	count, err := r.readNumber()
	if err != nil {
		return err
	}
	formats := [...]int{formatEach: count, formatNone: 0, formatOne: 1}[r.readChoice(lastChoice)]
	if err := r.putCount(formats); err != nil {
		return err
	}
	room, err := r.extend(formatSize * formats)
	if err != nil {
		return err
	}
	for ; len(room) > 0; room = room[formatSize:] {
		binary.BigEndian.PutUint16(room, uint16(r.read(1)))
	}
	return r.readCountedFields(count)
}

// writeTypes writes a count of 16 bits, and as many OIDs of 32.
func (w *valueWriter) writeTypes(list []byte) {
	w.writeNumber(countOf(list))
	for list = list[countSize:]; len(list) > 0; list = list[oidSize:] {
		oid := binary.BigEndian.Uint32(list)
		w.writeFlag(oid >= firstLargeOID)
		if oid >= firstLargeOID {
			w.write(uint64(oid), 8*oidSize)
		} else {
			w.writeNumber(int(oid))
		}
	}
}

func (r *valueReader) readTypes() error {
	count, err := r.readNumber()
	if err != nil {
		return err
	}
	if err := r.putCount(count); err != nil {
		return err
	}
	room, err := r.extend(oidSize * count)
	for ; len(room) > 0 && err == nil; room = room[oidSize:] {
		if r.readFlag() {
			r.readBytes(room[:oidSize])
			continue
		}
		var oid int
		oid, err = r.readNumber()
		binary.BigEndian.PutUint32(room, uint32(oid))
	}
	return err
}
