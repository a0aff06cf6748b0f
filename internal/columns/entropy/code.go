package entropy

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
