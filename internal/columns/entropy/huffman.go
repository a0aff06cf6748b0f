package entropy

import (
	"math/bits"
	"slices"
)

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

// A tableBuilder makes Huffman codes from counts.
type tableBuilder struct {
	code    huffmanCode
	leaves  []uint32 // count and index in code, rarest first
	weights [2 * symbolCount]uint32
	parents [2 * symbolCount]uint16
}

// build sets the code's symbols and lengths. The escape is among them if some symbols
// came only once, which is the sign that others are yet to come.
func (b *tableBuilder) build(counts *[symbolCount]uint16, total int) {
	b.code = b.code[:0]
	b.leaves = b.leaves[:0]
	singles := uint16(0)
	for symbol, count := range counts {
		if count == 0 {
			continue
		}
		b.add(symbol, count)
		if count == 1 {
			singles++
		}
	}
	if singles > 0 {
		b.add(escape, (singles+1)/2)
	}
	slices.Sort(b.leaves)
	// A symbol that is rarer than this would have a code that is too long.
	floor := 1 + uint32(total)>>maxCodeLength
	for !b.tryFloor(floor) {
		floor += 1 + floor/2
	}
}

func (b *tableBuilder) add(symbol int, count uint16) {
	b.leaves = append(b.leaves, uint32(count)<<symbolBits|uint32(len(b.code)))
	b.code = append(b.code, codeword{symbol: uint16(symbol)})
}

// tryFloor runs Huffman's algorithm with no count below floor, and reports
// whether all codes are short enough.
func (b *tableBuilder) tryFloor(floor uint32) bool {
	n := len(b.leaves)
	for i, leaf := range b.leaves {
		b.weights[i] = max(leaf>>symbolBits, floor)
	}
	// Leaves and inner nodes each come in order of weight, so the lightest node
	// is at the front of one or the other.
	leaf, inner := 0, n
	for parent := n; parent < 2*n-1; parent++ {
		b.weights[parent] = 0
		for range 2 {
			child := inner
			if leaf < n && (inner == parent || b.weights[leaf] <= b.weights[inner]) {
				child = leaf
				leaf++
			} else {
				inner++
			}
			b.weights[parent] += b.weights[child]
			b.parents[child] = uint16(parent)
		}
	}
	depths := b.weights[:2*n-1]
	depths[2*n-2] = 0
	for node := 2*n - 3; node >= 0; node-- {
		depths[node] = depths[b.parents[node]] + 1
	}
	if slices.Max(depths) > maxCodeLength {
		return false
	}
	for i, leaf := range b.leaves {
		b.code[leaf&symbolMask].length = uint8(max(depths[i], 1))
	}
	return true
}
