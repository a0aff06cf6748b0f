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
