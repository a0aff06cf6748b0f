package entropy

import (
	"encoding/binary"
	"math/bits"
)

const (
	maxTables     = 96
	maxCodeLength = 11
)

// codeLengths describes a Huffman code. A symbol of length 0 has no code.
type codeLengths [symbolCount]uint8

// write writes each symbol that has a code as its distance from the last such
// symbol, and its length as the change from that one's.
func (l *codeLengths) write(w *Writer) {
	used := 0
	for _, length := range l {
		used += int(min(length, 1))
	}
	w.Count(used - 1)
	next, last := 0, uint8(0)
	for symbol, length := range l {
		if length > 0 {
			w.Count(symbol - next)
			w.golomb(zigzag(int64(length)-int64(last)), 0)
			next = symbol + 1
			last = length
		}
	}
}

func (l *codeLengths) read(r *Reader) {
	symbol, length, room := 0, int64(0), 1<<maxCodeLength
	for range 1 + r.Count("the size of a Huffman table", symbolCount-1) {
		symbol += r.Count("the step to a symbol", symbolCount-1-symbol)
		length += unzigzag(r.golomb(0))
		if length < 1 || length > maxCodeLength {
			r.Fail("a Huffman code has %d bits", length)
		}
		if r.err != nil {
			return
		}
		room -= 1 << (maxCodeLength - length)
		l[symbol] = uint8(length)
		symbol++
	}
	if room < 0 {
		r.Fail("a Huffman table has more codes than its lengths allow")
	}
}

// codes yields the canonical code of each symbol that has one, first bit lowest.
func (l *codeLengths) codes(yield func(symbol int, code uint16) bool) {
	var counts, next [maxCodeLength + 1]uint16
	for _, length := range l {
		if length > 0 {
			counts[length]++
		}
	}
	for length := 1; length <= maxCodeLength; length++ {
		next[length] = (next[length-1] + counts[length-1]) << 1
	}
	for symbol, length := range l {
		if length == 0 {
			continue
		}
		if !yield(symbol, bits.Reverse16(next[length])>>(16-length)) {
			return
		}
		next[length]++
	}
}

// Both kinds of table keep a code's length in the low bits of an entry.
const (
	lengthBits = 4
	lengthMask = 1<<lengthBits - 1
)

// An encodingTable is a Huffman code, and the counts for making the next one.
type encodingTable struct {
	entries [symbolCount]uint16 // code and length, or 0
	counts  [symbolCount]uint16
	total   int // of counts
	fresh   int // symbols counted since the last review
	due     int // fresh at the next review
}

func (t *encodingTable) install(lengths *codeLengths) {
	clear(t.entries[:])
	for symbol, code := range lengths.codes {
		t.entries[symbol] = code<<lengthBits | uint16(lengths[symbol])
	}
}

// count fills in the symbols of the numbers, and reports whether the code can
// write all of them.
func (t *encodingTable) count(symbols []uint16, numbers []int64) bool {
	least := uint16(1)
	for i, n := range numbers {
		symbol := symbolOf(n)
		symbols[i] = symbol
		t.counts[symbol]++
		least = min(least, t.entries[symbol])
	}
	t.total += len(numbers)
	t.fresh += len(numbers)
	return least > 0 || t.entries[escape] > 0
}

func (t *encodingTable) write(w *Writer, symbols []uint16, numbers []int64) {
	const mostBytes = (maxCodeLength + symbolBits + 64) / 8
	w.reserve(mostBytes * len(numbers))
	for i, n := range numbers {
		symbol := symbols[i]
		entry := t.entries[symbol]
		length := uint(entry & lengthMask)
		extra := uint(meanings[symbol%(1<<symbolBits)].extra)
		if entry == 0 || extra > maxShort-maxCodeLength {
			t.writeRare(w, symbol, n)
			continue
		}
		w.put(uint64(entry>>lengthBits)|magnitude(n)&lowBits(extra)<<length, length+extra)
	}
}

func (t *encodingTable) writeRare(w *Writer, symbol uint16, n int64) {
	if entry := t.entries[symbol]; entry > 0 {
		w.Bits(uint64(entry>>lengthBits), uint(entry&lengthMask))
	} else {
		w.Bits(uint64(t.entries[escape]>>lengthBits), uint(t.entries[escape]&lengthMask))
		w.Bits(uint64(symbol), symbolBits)
	}
	w.Bits(magnitude(n), uint(meanings[symbol].extra))
}

// A decodingTable maps the next bits to the symbol whose code they begin with.
type decodingTable struct {
	entries [1 << maxCodeLength]uint16 // symbol and length
	mask    uint64                     // of the bits that the longest code has
}

func (t *decodingTable) install(lengths *codeLengths) {
	longest := uint8(0)
	for _, length := range lengths {
		longest = max(longest, length)
	}
	t.mask = lowBits(uint(longest))
	entries := t.entries[:1<<longest]
	const noCode = (escape + 1) << lengthBits
	for i := range entries {
		entries[i] = noCode
	}
	for symbol, code := range lengths.codes {
		length := lengths[symbol]
		for i := int(code); i < len(entries); i += 1 << length {
			entries[i] = uint16(symbol)<<lengthBits | uint16(length)
		}
	}
}

func (t *decodingTable) read(r *Reader, numbers []int64) {
	for len(numbers) > 0 {
		numbers = numbers[t.readCommon(r, numbers):]
		if len(numbers) > 0 {
			numbers[0] = t.readRare(r)
			numbers = numbers[1:]
		}
	}
}

// readCommon reads numbers until one takes more than a single load, and returns
// how many it read.
func (t *decodingTable) readCommon(r *Reader, numbers []int64) int {
	buf, at, end := r.buf, r.at, r.end
	mask := t.mask & (1<<maxCodeLength - 1)
	i := 0
	for ; i < len(numbers) && at <= end; i++ {
		next := binary.LittleEndian.Uint64(buf[at>>3:at>>3+8]) >> (at & 7)
		entry := t.entries[next&mask]
		m := meanings[entry>>lengthBits%(1<<symbolBits)]
		if m.extra > maxShort-maxCodeLength {
			break
		}
		length := uint(entry & lengthMask)
		numbers[i] = m.number(next >> length & lowBits(uint(m.extra)))
		at += length + uint(m.extra)
	}
	r.skip(at - r.at)
	return i
}

func (t *decodingTable) readRare(r *Reader) int64 {
	entry := t.entries[r.peek()&t.mask]
	r.skip(uint(entry & lengthMask))
	symbol := uint64(entry >> lengthBits)
	if symbol == escape {
		symbol = r.Bits(symbolBits)
	}
	if symbol >= escape {
		r.Fail("bits match no Huffman code")
		return 0
	}
	return meanings[symbol].number(r.Bits(uint(meanings[symbol].extra)))
}
