package numbers

import "math/rand/v2"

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

func hashNumber(n int64) uint16 {
	h := uint64(n) * multiplier
	return uint16((h ^ h>>32) * multiplier >> 48)
}

func (t *numberTable) find(n int64) int {
	return t.index.Find(hashNumber(n), func(id int) bool { return t.entries[id] == n })
}

func (t *numberTable) add(n int64) int {
	t.entries = append(t.entries, n)
	return t.index.Add(hashNumber(n))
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
			clear(t.predictor.memory[:])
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
		id := l.table.find(n)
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
	size := l.begin(t)
	ids := numbers
	t.readIDs(r, ids, rows, size, maxLookupEntries)
	if r.Err() != nil {
		return
	}
	mark, rowMark := r.Scratch.Mark(), r.Rows.Mark()
	addedRows := r.Rows.Take(len(ids))[:0]
	for i, id := range ids {
		if uint64(id) >= uint64(size) {
			addedRows = append(addedRows, rows[i])
			size = max(size, int(id)+1)
		}
	}
	added := r.Scratch.Take(len(addedRows))
	if len(added) > 0 {
		l.additions.Read(r, added, addedRows)
	}
	kept := size - len(l.table.entries)
	entries := append(l.table.entries, added[:kept]...)
	unkept := added[kept:]
	for i, id := range ids {
		if id == Unkept {
			numbers[i] = unkept[0]
			unkept = unkept[1:]
		} else {
			numbers[i] = entries[id]
		}
	}
	l.table.entries = entries
	t.predictor.last = numbers[len(numbers)-1]
	r.Scratch.Release(mark)
	r.Rows.Release(rowMark)
}
