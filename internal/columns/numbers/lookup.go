package numbers

import (
	"math/bits"
	"math/rand/v2"
)

const maxLookupEntries = 4096

// A lookup is a dictionary of numbers, for a column that has few different ones
// with wide or uneven gaps between them.
type lookup struct {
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

// begin readies the lookup and the track for a list, and returns the count of entries.
func (l *lookup) begin(t *track) int {
	if len(l.table.entries) == maxLookupEntries {
		l.table.clear()
		if t.model.rule.needsMemory() {
			t.predictor.memory = t.predictor.memory.bank.newMemory()
		}
	}
	t.predictor.last = Unkept
	return len(l.table.entries)
}

func (l *lookup) write(w *Writer, t *track, numbers []int64, rows []Row) {
	mark, rowMark := w.Scratch.Mark(), w.Rows.Mark()
	ids := w.Scratch.Take(len(numbers))
	added, addedRows := w.Scratch.Take(len(numbers))[:0], w.Rows.Take(len(numbers))[:0]
	size := l.begin(t)
	for i, n := range numbers {
		id := l.table.index.Find(Hash(uint64(n)), func(id int) bool { return l.table.entries[id] == n })
		if id < 0 {
			added, addedRows = append(added, n), append(addedRows, rows[i])
			if len(l.table.entries) < maxLookupEntries {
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

func (l *lookup) read(r *Reader, t *track, numbers []int64, rows []Row) {
	mark, rowMark := r.Scratch.Mark(), r.Rows.Mark()
	size, ids := l.begin(t), numbers
	indexes := t.readIDs(r, ids, rows, size, maxLookupEntries)
	added, addedRows := r.Scratch.Take(len(indexes)), r.Rows.Take(len(indexes))
	for i, index := range indexes {
		addedRows[i] = rows[index]
	}
	if len(added) > 0 {
		l.additions.Read(r, added, addedRows)
	}
	l.table.entries = append(l.table.entries, added[:min(len(added), maxLookupEntries-size)]...)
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
