package entropy

// MaxList is the most numbers that a List takes at once.
const MaxList = 2048

// A List is a place in the format where lists of like numbers are written, one
// after another. The reader knows their lengths. Zeros are the cheapest numbers.
// The zero List is ready.
type List struct {
	allZero, isSparse Flag
	dense             code
	sparse            *sparseCodes
}

// sparseCodes write a list of mostly zeros as its other numbers, and the count
// of zeros before each of them.
type sparseCodes struct{ gaps, others code }

type sparseScratch struct{ gaps, others [MaxList]int64 }

// gather finds the numbers that are not zero, of which there are so many.
func (s *sparseScratch) gather(numbers []int64, count int) {
	// Storing every index spares the loop a branch that cannot be predicted.
	indexes, found := s.gaps[:count+1], 0
	for i, n := range numbers {
		indexes[found] = int64(i)
		if n != 0 {
			found++
		}
	}
	next := int64(0)
	for i, index := range indexes[:count] {
		s.gaps[i] = index - next
		s.others[i] = numbers[index]
		next = index + 1
	}
}

func (l *List) sparseCodes() *sparseCodes {
	if l.sparse == nil {
		l.sparse = new(sparseCodes)
	}
	return l.sparse
}

// Write writes from 1 to MaxList numbers.
func (l *List) Write(w *Writer, numbers []int64) {
	others := 0
	for _, n := range numbers {
		if n != 0 {
			others++
		}
	}
	if w.Flag(&l.allZero, others == 0) {
		return
	}
	// A code spends at least a bit on each zero, which is too much above a half.
	if !w.Flag(&l.isSparse, 5*others < 2*len(numbers)) {
		l.dense.write(w, numbers)
		return
	}
	s := &w.sparse
	s.gather(numbers, others)
	w.Count(others - 1)
	codes := l.sparseCodes()
	codes.gaps.write(w, s.gaps[:others])
	codes.others.write(w, s.others[:others])
}

// Forget tells a List that is being written that its numbers are about to change
// in kind. The reader need not know.
func (l *List) Forget() {
	l.dense.forget()
	if l.sparse != nil {
		l.sparse.gaps.forget()
		l.sparse.others.forget()
	}
}

// Read fills in from 1 to MaxList numbers.
func (l *List) Read(r *Reader, numbers []int64) {
	if r.Flag(&l.allZero) {
		clear(numbers)
		return
	}
	if !r.Flag(&l.isSparse) {
		l.dense.read(r, numbers)
		return
	}
	count := 1 + r.Count("the count of a sparse list", len(numbers)-1)
	gaps, others := r.sparse.gaps[:count], r.sparse.others[:count]
	codes := l.sparseCodes()
	codes.gaps.read(r, gaps)
	codes.others.read(r, others)
	clear(numbers)
	for i, gap := range gaps {
		if uint64(gap) >= uint64(len(numbers)) {
			r.Fail("a sparse list runs past its end")
			return
		}
		numbers[gap] = others[i]
		numbers = numbers[gap+1:]
	}
}

const (
	// minForTable is how many numbers a code must see before it counts symbols.
	minForTable = 32
	// A table is reviewed whenever its counts have tripled, and at least this often.
	reviewPeriod = 6144
	// Counts are halved at a review until they total less than this.
	countsKept = 4096
)

// A code writes numbers one by one, in a golomb or a Huffman table that stays in
// force until the writer announces another.
type code struct {
	encoding *encodingTable
	decoding *decodingTable
	changes  Flag
	golomb   golomb
	huffman  bool  // the table is in force, and not the golomb
	seen     uint8 // numbers, up to minForTable
}

func (c *code) write(w *Writer, numbers []int64) {
	c.seen = uint8(min(int(c.seen)+len(numbers), minForTable))
	if c.encoding == nil && c.seen == minForTable && w.tables.Taken() < maxTables {
		c.encoding = w.tables.Take()
		*c.encoding = encodingTable{due: minForTable}
	}
	symbols := w.symbols[:len(numbers)]
	switch {
	case c.encoding != nil && c.reviewTable(w, symbols, numbers):
		w.Flag(&c.changes, true)
		w.Bool(true)
		w.builder.code.write(w)
		c.encoding.install(w.builder.code)
		c.huffman = true
	case !c.huffman && c.reviewGolomb(numbers):
		w.Flag(&c.changes, true)
		w.Bool(false)
		w.Bool(c.golomb.signed)
		w.Bits(uint64(c.golomb.order), 6)
	default:
		w.Flag(&c.changes, false)
	}
	if c.huffman {
		c.encoding.write(w, symbols, numbers)
	} else {
		c.golomb.write(w, numbers)
	}
}

// reviewGolomb changes the golomb if that pays, and reports whether it did.
func (c *code) reviewGolomb(numbers []int64) bool {
	current := c.golomb.cost(numbers)
	if current <= Rough(numbers)+golombHeaderBits/2 && len(numbers) < minForTable {
		return false
	}
	better, cost := fitGolomb(numbers)
	if cost+golombHeaderBits >= current {
		return false
	}
	c.golomb = better
	return true
}

// reviewTable counts the numbers' symbols, and reports whether the builder now
// has a table that should replace the code in force.
func (c *code) reviewTable(w *Writer, symbols []uint16, numbers []int64) bool {
	t := c.encoding
	if c.huffman && t.isOutdated(numbers) {
		c.forget()
	}
	usable := t.count(symbols, numbers) || !c.huffman
	if usable && t.fresh < t.due {
		return false
	}
	w.builder.build(&t.counts, t.total)
	replace := !usable || c.gain(w.builder.code, numbers) > 0
	t.fresh = 0
	t.due = min(2*t.total, reviewPeriod)
	for t.total >= countsKept {
		t.total = 0
		for symbol, count := range t.counts {
			t.counts[symbol] = count / 2
			t.total += int(count / 2)
		}
	}
	return replace
}

// gain returns the bits that a new table would have saved on all the counted
// symbols, less the bits that describe it.
func (c *code) gain(h huffmanCode, numbers []int64) int {
	const tableBits, bitsPerCode = 32, 5
	t := c.encoding
	var fitted golomb
	if !c.huffman {
		fitted, _ = fitGolomb(numbers[:min(len(numbers), minForTable)])
	}
	gain := -tableBits
	for _, word := range h {
		symbol := word.symbol
		length := int(t.entries[symbol] & lengthMask)
		if m := meanings[symbol]; !c.huffman {
			length = fitted.costOf(m.number(0)) - int(m.extra)
		} else if length == 0 {
			length = int(t.entries[escape]&lengthMask) + symbolBits
		}
		gain += int(t.counts[symbol])*(length-int(word.length)) - bitsPerCode
	}
	return gain
}

// forget drops the counts, so that the next table suits what comes next.
func (c *code) forget() {
	if t := c.encoding; t != nil {
		clear(t.counts[:])
		t.total = 0
		t.fresh = 0
		t.due = minForTable
	}
}

func (c *code) read(r *Reader, numbers []int64) {
	if r.Flag(&c.changes) {
		c.readChange(r)
	}
	switch {
	case r.err != nil:
		clear(numbers)
	case c.huffman:
		c.decoding.read(r, numbers)
	default:
		c.golomb.read(r, numbers)
	}
}

func (c *code) readChange(r *Reader) {
	c.huffman = r.Bool()
	if !c.huffman {
		c.golomb.signed = r.Bool()
		c.golomb.order = uint8(r.Bits(6))
		return
	}
	r.code = readHuffmanCode(r, r.code[:0])
	if c.decoding == nil && r.tables.Taken() == maxTables {
		r.Fail("more than %d lists have Huffman tables", maxTables)
	}
	if r.err != nil {
		return
	}
	if c.decoding == nil {
		c.decoding = r.tables.Take()
	}
	c.decoding.install(r.code)
}
