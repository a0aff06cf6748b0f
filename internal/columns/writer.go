package columns

import (
	"encoding/binary"
	"slices"
)

// A writer builds the body of one batch. Bytes of a kind go in one section, so
// that they can share an entropy table.
type writer struct {
	table
	data []byte // what the cells refer to

	head []byte // parameters
	low  []byte // bytes that are close to random
	high []byte // the top bytes of numbers, which are mostly small
	text []byte

	// Working memory.
	values          []span
	numbers, scales []int64
	dictionary      dictionary
	joined          []byte
}

func (w *writer) reset() {
	w.head, w.low, w.high, w.text = w.head[:0], w.low[:0], w.high[:0], w.text[:0]
	w.cells, w.width = w.cells[:0], 0
}

func (w *writer) byte(b byte)      { w.head = append(w.head, b) }
func (w *writer) count(n int)      { w.uvarint(uint64(n)) }
func (w *writer) uvarint(n uint64) { w.head = binary.AppendUvarint(w.head, n) }
func (w *writer) varint(n int64)   { w.head = binary.AppendVarint(w.head, n) }

func (w *writer) string(s []byte) {
	w.count(len(s))
	w.text = append(w.text, s...)
}

// extend lengthens a section by n bytes, which the caller must fill.
func extend(section *[]byte, n int) []byte {
	start := len(*section)
	*section = slices.Grow(*section, n)[:start+n]
	return (*section)[start:]
}
