package entropy

import "math/bits"

const (
	maxTables     = 64
	maxCodeLength = 10
)

// A huffmanCode lists the symbols that have a code, in order.
type huffmanCode []codeword

type codeword struct {
	symbol uint16
	length uint8
	bits   uint16 // the first lowest
}

// write writes each symbol as its distance from the last, and its length as the
// change from the last.
func (h huffmanCode) write(w *Writer) {
	w.Count(len(h) - 1)
	next, last := 0, uint8(0)
	for _, word := range h {
		w.Count(int(word.symbol) - next)
		w.golomb(zigzag(int64(word.length)-int64(last)), 0)
		next = int(word.symbol) + 1
		last = word.length
	}
}

// readHuffmanCode appends to h.
func readHuffmanCode(r *Reader, h huffmanCode) huffmanCode {
	symbol, length, room := 0, int64(0), 1<<maxCodeLength
	for range 1 + r.Count("the size of a Huffman table", symbolCount-1) {
		symbol += r.Count("the step to a symbol", symbolCount-1-symbol)
		length += unzigzag(r.golomb(0))
		if length < 1 || length > maxCodeLength {
			r.Fail("a Huffman code has %d bits", length)
		}
		if r.err != nil {
			return h
		}
		room -= 1 << (maxCodeLength - length)
		h = append(h, codeword{symbol: uint16(symbol), length: uint8(length)})
		symbol++
	}
	if room < 0 {
		r.Fail("a Huffman table has more codes than its lengths allow")
	}
	return h
}

// assignBits gives the symbols their canonical codes, and returns the greatest length.
func (h huffmanCode) assignBits() (longest uint8) {
	var counts, next [maxCodeLength + 1]uint16
	for _, word := range h {
		counts[word.length]++
		longest = max(longest, word.length)
	}
	for length := 1; length <= maxCodeLength; length++ {
		next[length] = (next[length-1] + counts[length-1]) << 1
	}
	for i, word := range h {
		h[i].bits = bits.Reverse16(next[word.length]) >> (16 - word.length)
		next[word.length]++
	}
	return longest
}
