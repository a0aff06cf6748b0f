package columns

import (
	"bytes"
	"hash/maphash"
)

const maxEntries = 256

var seed = maphash.MakeSeed()

// A dictionary numbers distinct values in the order in which they come.
type dictionary struct {
	entries []span
	slots   [4 * maxEntries]uint16 // a hash table of indexes into entries, plus 1
	indexes []int64
}

// build reports false if the values are too varied.
func (d *dictionary) build(data []byte, values []span) bool {
	d.entries, d.indexes = d.entries[:0], resize(d.indexes, len(values))
	clear(d.slots[:])
	limit := min(maxEntries, max(len(values)/4, 1))
	for i, value := range values {
		d.indexes[i] = int64(d.index(data, value))
		// Give up early on a column in which next to nothing repeats.
		if len(d.entries) > min(limit, 28+i-i/8) {
			return false
		}
	}
	return true
}

func (d *dictionary) index(data []byte, value span) int {
	p := value.in(data)
	for hash := uint(maphash.Bytes(seed, p)); ; hash++ {
		slot := &d.slots[hash%uint(len(d.slots))]
		if *slot == 0 {
			d.entries = append(d.entries, value)
			*slot = uint16(len(d.entries))
			return len(d.entries) - 1
		}
		if bytes.Equal(p, d.entries[*slot-1].in(data)) {
			return int(*slot - 1)
		}
	}
}

// writeDictionary takes values of which few are distinct, and writes each once.
func (w *writer) writeDictionary(values []span) bool {
	d := &w.dictionary
	if !d.build(w.data, values) {
		return false
	}
	w.byte(byte(codingDictionary))
	if w.count(len(d.entries)); len(d.entries) == 1 {
		w.writeText(d.entries)
	} else {
		w.writeDistinct(d.entries)
	}
	w.writeNumbers(d.indexes)
	return true
}

func (r *reader) readDictionary(values []span) {
	entries := r.entries[:r.count(min(maxEntries, len(values)))]
	if len(entries) == 0 {
		r.fail(corrupt("a dictionary is empty"))
		return
	}
	r.readValues(entries, codingDictionary-1)
	for i, index := range r.readNumbers(&r.numbers, len(values)) {
		if uint64(index) >= uint64(len(entries)) {
			r.fail(corrupt("a dictionary of %d entries has none numbered %d", len(entries), index))
			return
		}
		values[i] = entries[index]
	}
}
