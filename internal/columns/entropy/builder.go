package entropy

import "slices"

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
