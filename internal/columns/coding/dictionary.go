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

	index     numbers.Index
	admission admission
}

const (
	// maxEntries bounds all dictionaries together.
	maxEntries = 20 << 10
	// heapReserve is what dictionaries leave of the heap for templates.
	heapReserve = 16 << 10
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
	rows := w.rowsOf(values, at)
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
	asText := c.additions.id == verbatimID
	if c.admission.isHopeless() {
		for i := range ids {
			ids[i] = numbers.Unkept
		}
		c.admission.record(lookups{missed: int32(totalSize(values) + entryCost*len(values)), count: int32(len(values))}, asText)
		return values
	}
	added := values[:0]
	keeping := c.admission.isKeeping()
	var list lookups
	isFull := false
	for i, v := range values {
		id, hash := c.find(w.Buf, v)
		if id >= 0 {
			ids[i] = int64(id)
			list.found += int32(v.Size())
			continue
		}
		added = append(added, v)
		list.missed += int32(v.Size() + entryCost)
		list.count++
		if keeping && (w.entries == maxEntries || v.Size() > w.heapRoom()-heapReserve) {
			keeping = false
			isFull = true
		}
		keeping = keeping && c.admission.allows(list)
		if keeping {
			id = c.index.Add(hash)
			c.entries = append(c.entries, w.keep(v))
			w.entries++
		}
		ids[i] = int64(id)
	}
	// Only a dictionary that is of use would gain from the room that a restart makes.
	switch {
	case isFull && !asText && list.isOfLongValues() && c.admission.verdict == paid:
		w.isCramped = true
	case isFull && 4*list.found > list.missed:
		w.stale++
	}
	c.admission.record(list, asText)
	return added
}

// find returns a value's id, or numbers.Unkept, and its hash.
func (c *dictionary) find(buf []byte, v Value) (int, uint16) {
	if v.Size() > 8 {
		p := buf[v.Start():v.end()]
		hash := hashBytes(p)
		return c.index.Find(hash, func(id int) bool {
			return string(buf[c.entries[id].Start():c.entries[id].end()]) == string(p)
		}), hash
	}
	word := firstWord(buf, v)
	hash := numbers.Hash(word)
	return c.index.Find(hash, func(id int) bool {
		return c.entries[id].Size() == v.Size() && firstWord(buf, c.entries[id]) == word
	}), hash
}

func (c *dictionary) decode(r *Reader, values []Value, at place) {
	size := len(c.entries)
	keep := len(values)
	if !r.Flag(&c.keepsAll) {
		keep = r.Count("the count of new entries", len(values))
	}
	ids := r.Scratch.Take(len(values))
	indexes := c.ids.Read(&r.Reader, ids, r.rowsOf(values, at), size, size+keep)
	if r.Err() != nil {
		return
	}
	added := r.Values.Take(len(indexes))
	for i, index := range indexes {
		added[i] = values[index]
	}
	c.additions.decode(r, added, at.whole())
	kept := added[:min(keep, len(added))]
	r.entries += len(kept)
	if r.entries > maxEntries || totalSize(kept) > r.heapRoom() {
		r.Fail("the dictionaries hold more than %d entries or %d bytes", maxEntries, heapSize)
		return
	}
	for _, v := range kept {
		c.entries = append(c.entries, r.keep(v))
	}
	entries := c.entries
	for i, id := range ids {
		if uint64(id) < uint64(len(entries)) {
			values[i] = values[i].withBytes(entries[id])
		}
	}
	for i, index := range indexes {
		values[index] = added[i]
	}
}

// An admission policy decides whether a dictionary keeps its new values, so that a column which
// never repeats does not fill the heap for the others. It judges each round of new
// values by how many bytes were found in the dictionary meanwhile.
type admission struct {
	round   lookups
	rest    int32   // rounds to sit out
	verdict verdict // on the last round of keeping
}

// lookups counts what a dictionary was asked for.
type lookups struct {
	found, missed, count int32 // bytes, bytes and new values
}

func (t lookups) plus(other lookups) lookups {
	return lookups{min(t.found+other.found, 1<<24), t.missed + other.missed, t.count + other.count}
}

func (t lookups) isWholeRound() bool { return t.missed >= roundSize && t.count >= leastCount }

func (t lookups) isOfLongValues() bool { return t.missed > longValue*t.count }

type verdict uint8

const (
	untried verdict = iota
	paid
	paidTooLittle
	foundNone // or next to nothing
)

const (
	// entryCost is what an entry takes besides its bytes.
	entryCost = 8
	// A round has roundSize bytes of new values, and at least leastCount of them.
	roundSize, leastCount = 24 << 10, 3
	// roundCount new values end a round sooner if next to nothing was found.
	roundCount = 384
	// restRounds is how long a dictionary that did not pay waits to try again.
	restRounds = 32
	// zstd deals well with the repeats of values this long, if it gets to see them.
	longValue = 256
)

func (t *admission) isKeeping() bool { return t.rest == 0 }

// isHopeless reports whether looking values up has lately been a waste of time.
func (t *admission) isHopeless() bool { return t.verdict == foundNone }

// allows reports whether keeping may go on, after a list has come this far.
func (t *admission) allows(list lookups) bool {
	round := t.round.plus(list)
	return !round.isWholeRound() || round.missed < 16*round.found
}

// record takes a whole list. asText says that its new values go to zstd as they are.
func (t *admission) record(list lookups, asText bool) {
	t.round = t.round.plus(list)
	round := t.round
	foundLittle := round.found <= round.missed/128
	if !round.isWholeRound() && (!foundLittle || round.count < roundCount) {
		return
	}
	needed := round.missed / 16
	if asText && round.isOfLongValues() {
		needed = 2 * round.missed
	}
	switch {
	case t.rest == 1:
		*t = admission{}
	case t.rest > 0 && round.found < 4*needed:
		*t = admission{rest: t.rest - 1, verdict: t.verdict}
	case foundLittle:
		*t = admission{rest: restRounds, verdict: foundNone}
	case round.found < needed:
		*t = admission{rest: restRounds, verdict: paidTooLittle}
	default:
		*t = admission{verdict: paid}
	}
}
