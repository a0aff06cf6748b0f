package entropy

import "encoding/binary"

// An encodingTable is a Huffman code, and the counts for making the next one.
type encodingTable struct {
	entries [symbolCount]uint16 // a code above its length, or 0
	counts  [symbolCount]uint16
	total   int // of counts
	fresh   int // symbols counted since the last review
	due     int // fresh at the next review
}

const (
	lengthBits = 4
	lengthMask = 1<<lengthBits - 1
	// maxCommonExtra is the most extra bits that move in one go with their code.
	maxCommonExtra = maxShort - maxCodeLength
)

func (t *encodingTable) install(h huffmanCode) {
	clear(t.entries[:])
	h.assignBits()
	for _, word := range h {
		t.entries[word.symbol] = word.bits<<lengthBits | uint16(word.length)
	}
}

// isOutdated reports whether a good part of the numbers has no code.
func (t *encodingTable) isOutdated(numbers []int64) bool {
	const looks = 16
	if len(numbers) < 8*looks {
		return false
	}
	missing := 0
	for i := range looks {
		if t.entries[symbolOf(numbers[i*len(numbers)/looks])] == 0 {
			missing++
		}
	}
	return missing >= looks/4
}

// count fills in the symbols of the numbers, and reports whether the code can
// write all of them.
func (t *encodingTable) count(symbols []uint16, numbers []int64) bool {
	symbols = symbols[:len(numbers)]
	for i, n := range numbers {
		symbol := symbolOf(n)
		symbols[i] = symbol
		t.counts[symbol]++
	}
	t.total += len(numbers)
	t.fresh += len(numbers)
	if t.entries[escape] > 0 {
		return true
	}
	for _, symbol := range symbols {
		if t.entries[symbol] == 0 {
			return false
		}
	}
	return true
}

func (t *encodingTable) write(w *Writer, symbols []uint16, numbers []int64) {
	const mostBytes = (maxCodeLength + symbolBits + 64) / 8
	w.reserve(mostBytes * len(numbers))
	for i := 0; i < len(numbers); i++ {
		i += t.writeCommon(w, symbols[i:], numbers[i:])
		if i < len(numbers) {
			t.writeRare(w, symbols[i], numbers[i])
		}
	}
}

// writeCommon writes numbers until one lacks a code or is very long, and returns
// how many it wrote. It is Writer.put with the state in registers.
func (t *encodingTable) writeCommon(w *Writer, symbols []uint16, numbers []int64) int {
	pending, waiting := w.pending, w.waiting
	numbers = numbers[:len(symbols)]
	i := 0
	for ; i < len(symbols); i++ {
		entry := t.entries[symbols[i]]
		extra := uint(meanings[symbols[i]&symbolMask].extra)
		if entry == 0 || extra > maxCommonExtra {
			break
		}
		pending |= uint64(entry>>lengthBits) << (waiting & 63)
		waiting += uint(entry & lengthMask)
		pending |= uint64(numbers[i]) & masks[extra] << (waiting & 63)
		waiting += extra
		binary.LittleEndian.PutUint64(w.buf[w.size:w.size+8], pending)
		w.size += int(waiting >> 3)
		pending >>= waiting & 56
		waiting &= 7
	}
	w.pending, w.waiting = pending, waiting
	return i
}

func (t *encodingTable) writeRare(w *Writer, symbol uint16, n int64) {
	if entry := t.entries[symbol]; entry > 0 {
		w.Bits(uint64(entry>>lengthBits), uint(entry&lengthMask))
	} else {
		w.Bits(uint64(t.entries[escape]>>lengthBits), uint(t.entries[escape]&lengthMask))
		w.Bits(uint64(symbol), symbolBits)
	}
	w.Bits(uint64(n), uint(meanings[symbol].extra))
}

// masks is lowBits as a table.
var masks = func() (all [64]uint64) {
	for n := range all {
		all[n] = lowBits(uint(n))
	}
	return all
}()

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
