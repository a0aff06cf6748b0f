package wal

// A shape is what records have in common that do the same thing to the same files: their
// kind, and the headers of their blocks, apart from lengths and block numbers. It remembers
// its last record, from which the next one differs little.
type shape struct {
	// template is the four bytes at kindAt and the headers behind the record's own, with
	// zeros for the fields.
	template string
	layout
	values [maxFields]uint32
	main   [mainMemory]byte
	key    [keyMemory]byte
}

const (
	maxTemplate = 255
	maxFields   = 24
	kindSize    = 4
	// The main data is a struct of small numbers. This much of it goes as differences.
	mainMemory = 48
	// An entry of an index begins with the place of its row, and its size.
	keyMemory = 8
)

// A layout lists the fields of a template, in the order of the parts whose lengths they are.
type layout struct {
	fields [maxFields]field
	count  int
}

// A field is a little-endian number in a template.
type field struct {
	at, size uint8
	role     role
}

type role uint8

const (
	plainNumber role = iota
	imageLength
	dataLength
	mainLength
)

func (f field) get(headers []byte) uint32 {
	switch p := headers[f.at:]; f.size {
	case 1:
		return uint32(p[0])
	case 2:
		return uint32(little.Uint16(p))
	default:
		return little.Uint32(p)
	}
}

func (f field) put(headers []byte, value uint32) {
	switch p := headers[f.at:]; f.size {
	case 1:
		p[0] = byte(value)
	case 2:
		little.PutUint16(p, uint16(value))
	default:
		little.PutUint32(p, value)
	}
}

// The headers behind a record's own begin with an id, from access/xlogrecord.h.
const (
	maxBlockID   = 32
	idTopXID     = 252
	idOrigin     = 253
	idLongMain   = 254
	idShortMain  = 255
	hasImageFlag = 0x10
	sameFileFlag = 0x80
	hasHoleFlag  = 0x01
	fileNameSize = 12

	maxHeaderSize   = 27 // of a block with a compressed image
	maxHeaderFields = 5
)

// compressedFlags returns the flags that mark a compressed image. PostgreSQL 15 moved them.
func compressedFlags(pageStyle uint64) byte {
	const magicOf15 = 0xd110
	if magic := uint16(pageStyle); magic != 0 && magic < magicOf15 {
		return 0x02
	}
	return 0x1c
}

// addHeader adds the fields of the header at template[at:], and returns where it ends. The
// template has maxTemplate+maxHeaderSize bytes, so the caller checks the end afterwards.
func (l *layout) addHeader(template []byte, at int, compressed byte) (end int, ok bool) {
	if at >= maxTemplate || l.count+maxHeaderFields > maxFields {
		return 0, false
	}
	switch id := template[at]; {
	case id == idShortMain:
		end = l.addField(at+1, 1, mainLength)
	case id == idLongMain:
		end = l.addField(at+1, 4, mainLength)
	case id == idOrigin:
		end = at + 3
	case id == idTopXID:
		end = l.addField(at+1, 4, plainNumber)
	case id <= maxBlockID:
		end = l.addBlock(template, at, compressed)
	default:
		return 0, false
	}
	return end, end <= maxTemplate
}

func (l *layout) addBlock(template []byte, at int, compressed byte) (end int) {
	flags := template[at+1]
	end = at + 4
	if flags&hasImageFlag != 0 {
		end = l.addField(end, 2, imageLength)
		end = l.addField(end, 2, plainNumber) // where the hole is
		imageFlags := template[end]
		end++
		if imageFlags&hasHoleFlag != 0 && imageFlags&compressed != 0 {
			end = l.addField(end, 2, plainNumber) // its size
		}
	}
	l.addField(at+2, 2, dataLength)
	if flags&sameFileFlag == 0 {
		end += fileNameSize
	}
	return l.addField(end, 4, plainNumber) // the block's number
}

func (l *layout) addField(at, size int, r role) (end int) {
	l.fields[l.count] = field{uint8(at), uint8(size), r}
	l.count++
	return at + size
}

// dataSection returns the section for the data of a shape's blocks.
func (s *shape) dataSection() int {
	const heap2, heap = 9, 10
	if manager := s.template[managerAt-kindAt]; manager == heap || manager == heap2 {
		return rowSection
	}
	return indexSection
}
