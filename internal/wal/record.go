package wal

import "hash/crc32"

// The layout of a record's header, from PostgreSQL's access/xlogrecord.h.
const (
	lengthAt   = 0
	xidAt      = 4
	previousAt = 8
	kindAt     = 16 // the flags, the resource manager, and two bytes of padding
	managerAt  = 17
	crcAt      = 20
	headerSize = 24

	alignment = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(record []byte) uint32 {
	return crc32.Update(crc32.Checksum(record[headerSize:], castagnoli), castagnoli, record[:crcAt])
}

func align(size int) int { return (size + alignment - 1) &^ (alignment - 1) }

// The layout of a WAL page's header, from access/xlog_internal.h. Its first eight bytes are
// the style: a magic number, flags and the timeline.
const (
	pageSize       = 8 << 10
	pageHeaderSize = 24
	addressAt      = 8
	continuesFlag  = 1 << 16 // in the style: the page begins inside a record
	longFlag       = 2 << 16 // in the style: the header has 16 more bytes
)

// pageHeader returns the header for the page at a position. The page begins with the
// last so many bytes of a record, without their padding.
func pageHeader(style, position uint64, remaining int) (header [pageHeaderSize]byte) {
	if remaining > 0 {
		style |= continuesFlag
	}
	little.PutUint64(header[:], style)
	little.PutUint64(header[addressAt:], position)
	little.PutUint64(header[addressAt+8:], uint64(remaining))
	return header
}

// leftInPage returns how many bytes lie between a position and the next page.
func leftInPage(position uint64) int { return pageSize - int(position%pageSize) }

// recordStart returns the position of a record that is the next thing after a position.
func recordStart(position uint64) uint64 {
	if position%pageSize == 0 {
		return position + pageHeaderSize
	}
	return position
}

// HasPageHeader reports whether data, said to lie at a position, holds the header of a WAL
// page that names its own position. That tells WAL from anything else, at any page size.
func HasPageHeader(data []byte, position uint64) bool {
	const smallestPage = 1 << 10
	for at := int(-position % smallestPage); at+pageHeaderSize <= len(data); at += smallestPage {
		if address := position + uint64(at); address > 0 && little.Uint64(data[at+addressAt:]) == address {
			return true
		}
	}
	return false
}
