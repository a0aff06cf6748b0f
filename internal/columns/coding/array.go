package coding

import "github.com/pgpress/pgpress/internal/columns/numbers"

// An array cuts binary values into a head and records of a fixed size: the floats
// of a vector, the elements of an array with their lengths, the points of a
// geometry. The heads form a column, and so does each word of the records.
type array struct {
	// wordSize is 4 or 8. A record has from 1 to maxLanes words.
	wordSize, lanes int
	// leastHead is how many bytes the writer leaves to each head at least.
	leastHead int

	counts numbers.Sequence
	heads  column
	words  []column
}

const maxLanes = 6

func (c *array) parameters(h header) {
	double, extra := c.wordSize == 8, c.lanes-1
	h.boolean(&double)
	h.count("an array's count of lanes less one", &extra, maxLanes-1)
	c.wordSize = 4
	if double {
		c.wordSize = 8
	}
	c.lanes = extra + 1
}

func fitArray(s *sample) coding {
	const shortest = 21 // a point in WKB
	if !s.most(func(v []byte) bool { return len(v) >= shortest }) || !s.most(looksBinary) {
		return nil
	}
	record := recordSize(s)
	if record == 0 {
		return nil
	}
	c := &array{wordSize: 4, lanes: record / 4, leastHead: headSize(s, record)}
	if record%8 == 0 && endsInDoubles(s) {
		c.wordSize, c.lanes = 8, record/8
	}
	return c
}

// recordSize returns the distance at which the values' bytes repeat most often, or
// 0 if none stands out.
func recordSize(s *sample) int {
	const reach, enough = 256, 4096
	var matches [4*maxLanes + 1]int
	compared := 0
	for _, v := range s.values {
		v = v[max(len(v)-reach, 0):]
		if len(v) < 3*len(matches) || compared > enough {
			continue
		}
		for i := len(matches); i < len(v); i++ {
			for _, distance := range [...]int{3, 4, 8, 12, 16, 20, 24} {
				if v[i] == v[i-distance] {
					matches[distance]++
				}
			}
			compared++
		}
	}
	if compared == 0 && s.most(endsInPoint) {
		return 16
	}
	// A distance of 3 is the yardstick for repeats that owe nothing to records.
	clearlyAbove := func(n, share int) int { return n + 1 + min(n/share, (compared-n)/4) }
	best, needed := 0, clearlyAbove(matches[3], 1)+compared/32
	for size := 4; size < len(matches); size += 4 {
		if matches[size] >= needed {
			best = size
			needed = clearlyAbove(matches[size], 6)
		}
	}
	return best
}

// endsInPoint reports whether v may be a short geometry in little-endian WKB.
func endsInPoint(v []byte) bool {
	isExponent := func(b byte) bool { return b&0x7f >= 0x3f && b&0x7f <= 0x41 }
	return len(v) >= 21 && v[0] == 1 && isExponent(v[len(v)-1]) && isExponent(v[len(v)-9])
}

// headSize returns how much of the start of the values is not records, by where
// their words have the most zero bytes.
func headSize(s *sample, record int) int {
	const longest = 32
	v := s.values[len(s.values)/2]
	zeros := func(from int) int {
		n := 0
		for _, b := range v[from : from+record] {
			if b == 0 {
				n++
			}
		}
		return n
	}
	head := len(v) % record
	for head < longest && head+2*record <= len(v) && zeros(head) > zeros(len(v)-record)+1 {
		head += record
	}
	return head
}

// endsInDoubles reports whether the last 8 bytes of the values look like one
// float each: short as decimals, or else with a low half that is not constant.
func endsInDoubles(s *sample) bool {
	return s.most(func(v []byte) bool {
		if len(v) < 16 {
			return false
		}
		for _, littleEndian := range []bool{false, true} {
			f := float{word: word{8, littleEndian}}
			if _, ok := f.scaleOf(v[len(v)-8:]); ok {
				return true
			}
		}
		return false
	})
}

func (c *array) count(v Value) int { return max(v.Size()-c.leastHead, 0) / (c.wordSize * c.lanes) }

func (c *array) findExceptions(w *Writer, values []Value, exceptions []int64) []int64 {
	for i, v := range values {
		if !w.admit(c.count(v) * c.lanes) {
			exceptions = append(exceptions, int64(i))
		}
	}
	return exceptions
}

func (c *array) laneColumns() []column {
	if c.words == nil {
		c.words = make([]column, c.lanes)
	}
	return c.words
}

func (c *array) encode(w *Writer, values []Value, at place) {
	record := c.wordSize * c.lanes
	counts, heads := w.Scratch.Take(len(values)), w.Values.Take(len(values))
	total := 0
	for i, v := range values {
		count := c.count(v)
		counts[i] = int64(count)
		heads[i] = v.slice(0, v.Size()-count*record)
		total += count
	}
	c.counts.Shared = at.shared
	c.counts.Write(&w.Writer, counts, w.rowsOf(values, at))
	c.heads.encode(w, heads, at.aside())
	room := w.Values.Take(total)
	for lane := range c.laneColumns() {
		words := room[:0]
		for i, v := range values {
			for start := v.Size() - int(counts[i])*record + lane*c.wordSize; start < v.Size(); start += record {
				words = append(words, v.slice(start, start+c.wordSize))
			}
		}
		c.words[lane].encode(w, words, at.aside())
	}
}

func (c *array) decode(r *Reader, values []Value, at place) {
	counts := r.Scratch.Take(len(values))
	c.counts.Read(&r.Reader, counts, r.rowsOf(values, at))
	total := 0
	for _, count := range counts {
		total += int(min(uint64(count), maxItems+1))
	}
	if !r.admit(total * c.lanes) {
		return
	}
	words := r.Values.Take(total * c.lanes)
	c.heads.decode(r, values, at.aside())
	for lane := range c.laneColumns() {
		rest := words[lane*total:]
		for i, count := range counts {
			fillRow(rest[:count], values[i])
			rest = rest[count:]
		}
		c.words[lane].decode(r, words[lane*total:][:total], at.aside())
	}
	if len(words) > 0 && (words[0].Size() != c.wordSize || !haveOneSize(words)) {
		r.Fail("a word of an array does not have %d bytes", c.wordSize)
	}
	buf, end, ok := r.makeRoom(totalSize(values) + len(words)*c.wordSize)
	if !ok {
		return
	}
	for i, head := range values {
		start := end
		end = interleave(buf, Copy(buf, end, buf, head), words, int(counts[i]), total, c.wordSize)
		values[i] = NewValue(start, end, head.row())
		words = words[counts[i]:]
	}
}

// interleave writes count records to buf[at:], and returns where they end. The words
// of one record lie stride apart.
func interleave(buf []byte, at int, words []Value, count, stride, wordSize int) int {
	for record := range count {
		for i := record; i < len(words); i += stride {
			store(buf, at, load(buf, words[i].Start()))
			at += wordSize
		}
	}
	return at
}
