package coding

import (
	"hash/maphash"

	"github.com/pgpress/pgpress/internal/columns/entropy"
	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// A dictionary writes a value that it has kept as an id. New values form a column.
type dictionary struct {
	fitsAll
	entries   []Value
	ids       numbers.IDs
	additions column
	keepsAll  entropy.Flag

	index  numbers.Index
	thrift thrift
}

const (
	// maxEntries bounds all dictionaries together.
	maxEntries = 24 << 10
	// heapReserve is what dictionaries leave of the heap for templates.
	heapReserve = 24 << 10
)

func fitDictionary(s *sample) coding {
	if s.place.distinct {
		return nil
	}
	return new(dictionary)
}

var hashSeed = maphash.MakeSeed()

func hashBytes(p []byte) uint16 { return uint16(maphash.Bytes(hashSeed, p)) }

func (c *dictionary) encode(w *Writer, values []Value, at place) {
	rows := w.rowsOf(values)
	ids := w.Scratch.Take(len(values))
	size := len(c.entries)
	added := c.identify(w, values, ids)
	kept := len(c.entries) - size
	if !w.Flag(&c.keepsAll, kept == len(added)) {
		w.Count(kept)
	}
	c.ids.Shared = at.shared
	c.ids.Write(&w.Writer, ids, rows, size)
	at.distinct = true
	c.additions.encode(w, added, at.whole())
}

// identify sets the id of each value, and returns the new values.
func (c *dictionary) identify(w *Writer, values []Value, ids []int64) []Value {
	added := values[:0]
	keeping := c.thrift.isKeeping()
	found, novel := 0, 0
	id := numbers.Unkept
	for i, v := range values {
		if id >= 0 && w.equal(v, c.entries[id]) {
			ids[i] = int64(id)
			found += v.Size()
			continue
		}
		hash := hashBytes(w.Bytes(v))
		id = c.index.Find(hash, func(id int) bool { return w.equal(v, c.entries[id]) })
		if id >= 0 {
			ids[i] = int64(id)
			found += v.Size()
			continue
		}
		added = append(added, v)
		novel += v.Size() + entryCost
		if keeping && (w.entries == maxEntries || v.Size() > w.heapRoom()-heapReserve) {
			keeping = false
			w.stale++
		}
		keeping = keeping && c.thrift.allows(found, novel)
		if keeping {
			id = c.index.Add(hash)
			c.entries = append(c.entries, w.keep(v))
			w.entries++
		}
		ids[i] = int64(id)
	}
	c.thrift.record(found, novel, len(added))
	return added
}

func (c *dictionary) decode(r *Reader, values []Value, depth int) {
	size := len(c.entries)
	keep := len(values)
	if !r.Flag(&c.keepsAll) {
		keep = r.Count("the count of new entries", len(values))
	}
	ids := r.Scratch.Take(len(values))
	c.ids.Read(&r.Reader, ids, r.rowsOf(values), size, size+keep)
	if r.Err() != nil {
		return
	}
	added := r.Values.Take(len(values))[:0]
	for i, id := range ids {
		if uint64(id) >= uint64(size) {
			added = append(added, values[i])
			size = max(size, int(id)+1)
		}
	}
	kept := size - len(c.entries)
	c.additions.decode(r, added, depth+1)
	r.entries += kept
	if r.entries > maxEntries || totalSize(added[:kept]) > r.heapRoom() {
		r.Fail("the dictionaries hold more than %d entries or %d bytes", maxEntries, heapSize)
		return
	}
	for _, v := range added[:kept] {
		c.entries = append(c.entries, r.keep(v))
	}
	unkept := added[kept:]
	for i, id := range ids {
		if id == numbers.Unkept {
			values[i] = unkept[0]
			unkept = unkept[1:]
		} else {
			values[i] = values[i].withBytes(c.entries[id])
		}
	}
}
