package entropy

// A decodingTable maps the next bits to what the code that they begin with means.
type decodingTable struct {
	entries [1 << maxCodeLength]decoding
	mask    uint64 // of the bits that the longest code has
	isSmall bool   // no symbol with a code has extra bits
}

type decoding struct {
	meaning
	length uint8 // of the code
	// size is the length and the extra bits, or else one of the following.
	size uint8
}

const (
	sizeEscape = 254
	sizeNoCode = 255
)

func (t *decodingTable) install(h huffmanCode) {
	longest := h.assignBits()
	t.mask = lowBits(uint(longest))
	t.isSmall = true
	// Each length doubles the table, which repeats the entries for the shorter codes.
	t.entries[0] = decoding{size: sizeNoCode}
	for length := uint8(1); length <= longest; length++ {
		half := 1 << (length - 1)
		copy(t.entries[half:], t.entries[:half])
		for _, word := range h {
			if word.length == length {
				t.set(word)
			}
		}
	}
}

func (t *decodingTable) set(word codeword) {
	m := meanings[word.symbol]
	t.entries[word.bits] = decoding{m, word.length, word.length + m.extra}
	if word.symbol == escape {
		t.entries[word.bits].size = sizeEscape
	}
	t.isSmall = t.isSmall && m.extra == 0
}

func (t *decodingTable) read(r *Reader, numbers []int64) {
	for i := 0; i < len(numbers); i++ {
		if t.isSmall {
			i += t.readSmall(r, numbers[i:])
		} else {
			i += t.readCommon(r, numbers[i:])
		}
		if i < len(numbers) {
			numbers[i] = t.readRare(r)
		}
	}
}

// readCommon reads numbers until one is very long, and returns how many it read. Each
// code is looked up in the bits that were loaded for the number before, so that it need
// not wait for the next load.
func (t *decodingTable) readCommon(r *Reader, numbers []int64) int {
	buf, at := r.buf, r.at
	mask := t.mask & (1<<maxCodeLength - 1)
	entry := &t.entries[r.peek()&mask]
	i := 0
	for ; i < len(numbers) && at <= r.end && entry.size <= maxShort-maxCodeLength; i++ {
		next := bitsAt(buf, at)
		at += uint(entry.size)
		numbers[i] = entry.number(next >> (entry.length & 63) & masks[entry.extra&63])
		entry = &t.entries[next>>(entry.size&63)&mask]
	}
	r.skip(at - r.at)
	return i
}

// readSmall is readCommon for a table whose symbols have no extra bits. It takes
// several from each load, and may leave the last few.
func (t *decodingTable) readSmall(r *Reader, numbers []int64) int {
	const perLoad = maxShort / maxCodeLength
	mask := t.mask & (1<<maxCodeLength - 1)
	i := 0
	for ; i+perLoad <= len(numbers); i += perLoad {
		next := r.peek()
		a := &t.entries[next&mask]
		next >>= a.size & 63
		b := &t.entries[next&mask]
		next >>= b.size & 63
		c := &t.entries[next&mask]
		next >>= c.size & 63
		d := &t.entries[next&mask]
		next >>= d.size & 63
		e := &t.entries[next&mask]
		size := uint(a.size) + uint(b.size) + uint(c.size) + uint(d.size) + uint(e.size)
		if size > maxShort {
			break
		}
		out := (*[perLoad]int64)(numbers[i:])
		out[0] = int64(a.top)
		out[1] = int64(b.top)
		out[2] = int64(c.top)
		out[3] = int64(d.top)
		out[4] = int64(e.top)
		r.skip(size)
	}
	return i
}

func (t *decodingTable) readRare(r *Reader) int64 {
	entry := t.entries[r.peek()&t.mask]
	r.skip(uint(entry.length))
	m := entry.meaning
	switch entry.size {
	case sizeEscape:
		symbol := r.Bits(symbolBits)
		if symbol >= escape {
			r.Fail("there is no symbol %d", symbol)
		}
		m = meanings[symbol]
	case sizeNoCode:
		r.Fail("bits match no Huffman code")
	}
	return m.number(r.Bits(uint(m.extra)))
}
