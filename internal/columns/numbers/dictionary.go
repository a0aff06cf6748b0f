package numbers

import (
	"math/bits"
	"math/rand/v2"
)

const maxEntries = 4096

// A dictionary of numbers serves a column that has few different ones
// with wide or uneven gaps between them.
type dictionary struct {
	table     numberTable
	additions Sequence
}

// A numberTable gives each different number an id.
type numberTable struct {
	entries []int64
	index   Index
}

// multiplier is secret, so that no data can be made to collide in an Index.
var multiplier = rand.Uint64() | 1

// Hash returns the hash of a word for an Index.
func Hash(word uint64) uint16 {
	high, low := bits.Mul64(word, multiplier)
	return uint16((high ^ low) * multiplier >> 48)
}

func (t *numberTable) find(n int64) int {
	return t.index.Find(Hash(uint64(n)), func(id int) bool { return t.entries[id] == n })
}

func (t *numberTable) add(n int64) int {
	t.entries = append(t.entries, n)
	return t.index.Add(Hash(uint64(n)))
}

func (t *numberTable) clear() {
	t.entries = t.entries[:0]
	t.index.Clear()
}

// begin readies the dictionary and the track for a list, and returns the count of entries.
func (l *dictionary) begin(t *track) int {
	if len(l.table.entries) == maxEntries {
		l.table.clear()
		if t.model.rule.needsMemory() {
			t.predictor.memory = t.predictor.memory.bank.newMemory()
		}
	}
	t.predictor.last = Unkept
	return len(l.table.entries)
}

func (l *dictionary) write(w *Writer, t *track, numbers []int64, rows []Row) {
	mark, rowMark := w.Scratch.Mark(), w.Rows.Mark()
	ids := w.Scratch.Take(len(numbers))
	added, addedRows := w.Scratch.Take(len(numbers))[:0], w.Rows.Take(len(numbers))[:0]
	size := l.begin(t)
	for i, n := range numbers {
		id := l.table.index.Find(Hash(uint64(n)), func(id int) bool { return l.table.entries[id] == n })
		if id < 0 {
			added, addedRows = append(added, n), append(addedRows, rows[i])
			if len(l.table.entries) < maxEntries {
				id = l.table.add(n)
			}
		}
		ids[i] = int64(id)
	}
	t.writeIDs(w, ids, rows, size)
	if len(added) > 0 {
		l.additions.Write(w, added, addedRows)
	}
	t.predictor.last = numbers[len(numbers)-1]
	w.Scratch.Release(mark)
	w.Rows.Release(rowMark)
}

func (l *dictionary) read(r *Reader, t *track, numbers []int64, rows []Row) {
	mark, rowMark := r.Scratch.Mark(), r.Rows.Mark()
	size, ids := l.begin(t), numbers
	indexes := t.readIDs(r, ids, rows, size, maxEntries)
	added, addedRows := r.Scratch.Take(len(indexes)), r.Rows.Take(len(indexes))
	for i, index := range indexes {
		addedRows[i] = rows[index]
	}
	if len(added) > 0 {
		l.additions.Read(r, added, addedRows)
	}
	l.table.entries = append(l.table.entries, added[:min(len(added), maxEntries-size)]...)
	entries := l.table.entries
	for i, id := range ids {
		if uint64(id) < uint64(len(entries)) {
			numbers[i] = entries[id]
		}
	}
	for i, index := range indexes {
		numbers[index] = added[i]
	}
	t.predictor.last = numbers[len(numbers)-1]
	r.Scratch.Release(mark)
	r.Rows.Release(rowMark)
}

// An Index finds the entries of a dictionary by their 16-bit hashes. The caller
// keeps the entries. There may be up to 32,768. The zero Index is empty.
type Index struct {
	slots []uint32 // hash and id+1, or 0
	count int
}

// Find returns the id of the entry with the hash that matches, or -1.
func (x *Index) Find(hash uint16, matches func(id int) bool) int {
	for at := int(hash); x.count > 0; at++ {
		slot := x.slots[at&(len(x.slots)-1)]
		if slot == 0 {
			break
		}
		if id := int(uint16(slot)) - 1; uint16(slot>>16) == hash && matches(id) {
			return id
		}
	}
	return -1
}

// Add adds an entry and returns its id. Ids count from 0.
func (x *Index) Add(hash uint16) int {
	x.count++
	if 2*x.count > len(x.slots) {
		old := x.slots
		x.slots = make([]uint32, max(2*len(old), 64))
		for _, slot := range old {
			if slot != 0 {
				x.place(slot)
			}
		}
	}
	x.place(uint32(hash)<<16 | uint32(x.count))
	return x.count - 1
}

func (x *Index) place(slot uint32) {
	mask := len(x.slots) - 1
	at := int(slot >> 16)
	for x.slots[at&mask] != 0 {
		at++
	}
	x.slots[at&mask] = slot
}

// Clear removes all entries.
func (x *Index) Clear() {
	clear(x.slots)
	x.count = 0
}
