package wal

import "bytes"

// The layout of a page of a table or an index, from storage/bufpage.h. Pointers to the items
// follow the header, and the items fill the page from its end.
const (
	lowerAt     = 12 // where the pointers end
	upperAt     = 14 // where the items begin
	specialAt   = 16 // where they end
	versionAt   = 18
	pointersAt  = 24
	pointerSize = 4

	offsetMask  = 1<<15 - 1 // of a pointer
	lengthShift = 17

	// rowHeader is the part of a table's item that has its transactions and its own place.
	rowHeader = 18
	// entryHeader is the part of an index's item that has the place of its row.
	entryHeader = 6
)

var pageVersion = []byte{4, pageSize >> 8}

// findDataPage returns the offset of the first whole page in p, or -1.
func findDataPage(p []byte) int {
	for from := 0; from+pageSize <= len(p); {
		found := bytes.Index(p[from+versionAt:len(p)-pageSize+versionAt+len(pageVersion)], pageVersion)
		if found < 0 {
			break
		}
		if _, ok := asPage(p[from+found:][:pageSize]); ok {
			return from + found
		}
		from += found + 1
	}
	return -1
}

// A page is the image of one, with or without the hole between its pointers and its items.
type page struct {
	image          []byte
	lower, special int
	hole           int // bytes that the image lacks
	itemHeader     int
}

func asPage(image []byte) (p page, ok bool) {
	if len(image) < pointersAt || len(image) > pageSize || !bytes.HasPrefix(image[versionAt:], pageVersion) {
		return p, false
	}
	upper := int(little.Uint16(image[upperAt:]))
	p = page{
		image:      image,
		lower:      int(little.Uint16(image[lowerAt:])),
		special:    int(little.Uint16(image[specialAt:])),
		hole:       pageSize - len(image),
		itemHeader: entryHeader,
	}
	if p.special == pageSize {
		p.itemHeader = rowHeader
	}
	return p, p.lower >= pointersAt && p.lower%pointerSize == 0 && p.lower+p.hole <= upper && upper <= p.special && p.special <= pageSize
}

// item returns the header of the item that the pointer at an offset names, or nil.
func (p *page) item(at int) []byte {
	pointer := little.Uint32(p.image[at:])
	start := int(pointer&offsetMask) - p.hole
	if int(pointer>>lengthShift) < p.itemHeader || start < p.lower || start+p.itemHeader > len(p.image) {
		return nil
	}
	return p.image[start : start+p.itemHeader]
}

// overlap reports whether two headers of items in one page share a byte.
func overlap(a, b []byte) bool { return max(cap(a)-cap(b), cap(b)-cap(a)) < len(a) }

// foldPage turns the headers of a page's items and the offsets in its pointers into differences.
// It leaves anything else as it is. unfoldPage undoes it, whatever the bytes are, since each change
// depends only on bytes that it does not touch, and they are undone in the opposite order.
func foldPage(image []byte) {
	p, ok := asPage(image)
	if !ok {
		return
	}
	var later []byte
	for at := p.lower - pointerSize; at >= pointersAt; at -= pointerSize {
		if item := p.item(at); item != nil {
			if later != nil && !overlap(later, item) {
				subtract(later, item)
			}
			later = item
		}
	}
	last := uint32(p.special)
	for at := pointersAt; at < p.lower; at += pointerSize {
		pointer := little.Uint32(image[at:])
		if size := uint32(align(int(pointer >> lengthShift))); size > 0 {
			little.PutUint32(image[at:], pointer&^offsetMask|(pointer+size-last)&offsetMask)
			last = pointer
		}
	}
}

func unfoldPage(image []byte) {
	p, ok := asPage(image)
	if !ok {
		return
	}
	last := uint32(p.special)
	for at := pointersAt; at < p.lower; at += pointerSize {
		pointer := little.Uint32(image[at:])
		if size := uint32(align(int(pointer >> lengthShift))); size > 0 {
			last = pointer&^offsetMask | (pointer-size+last)&offsetMask
			little.PutUint32(image[at:], last)
		}
	}
	var earlier []byte
	for at := pointersAt; at < p.lower; at += pointerSize {
		if item := p.item(at); item != nil {
			if earlier != nil && !overlap(item, earlier) {
				add(item, earlier)
			}
			earlier = item
		}
	}
}
