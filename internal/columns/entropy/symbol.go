package entropy

import (
	"math"
	"math/bits"
)

// Huffman tables code symbols. A number's symbol gives its sign and its
// magnitude: all of a small one, or the length and the top three bits of a large
// one, whose other bits follow as they are.
const (
	exactBits   = 7
	magnitudes  = 1<<exactBits + 4*(64-exactBits)
	escape      = 2 * magnitudes // says that a symbol without a code follows
	symbolCount = escape + 1
	symbolBits  = 10
)

// A meaning is the numbers that a symbol stands for.
type meaning struct {
	least    uint64 // magnitude
	negative int8   // -1 or 0
	extra    uint8  // bits that follow
}

// notANumber is the extra of the escape and of bits that are no code.
const notANumber = math.MaxUint8

// byLength has, for each bit length of a magnitude, how many bits follow its
// symbol, and what to add to the others to get the symbol.
var byLength = func() (all [65]struct{ extra, offset uint16 }) {
	for length := exactBits + 1; length <= 64; length++ {
		all[length].extra = uint16(length - 3)
		all[length].offset = uint16(1<<exactBits + 4*(length-exactBits-1) - 4)
	}
	return all
}()

var meanings = func() (all [1 << symbolBits]meaning) {
	for symbol := range all {
		magnitude := symbol % magnitudes
		m := meaning{least: uint64(magnitude), negative: int8(-(symbol / magnitudes))}
		if large := magnitude - 1<<exactBits; large >= 0 {
			m.extra = uint8(exactBits - 2 + large/4)
			m.least = uint64(4+large%4) << m.extra
		}
		if symbol >= escape {
			m = meaning{extra: notANumber}
		}
		all[symbol] = m
	}
	return all
}()

func magnitude(n int64) uint64 { return uint64((n ^ n>>63) - n>>63) }

func symbolOf(n int64) uint16 {
	m := magnitude(n)
	class := byLength[bits.Len64(m)]
	return uint16(m>>(class.extra&63)) + class.offset + uint16(n>>63)&magnitudes
}

func (m meaning) number(extra uint64) int64 {
	sign := int64(m.negative)
	return (int64(m.least+extra) ^ sign) - sign
}

// MaxEstimate is the most numbers that Estimate takes.
const MaxEstimate = 1024

// weights[n] is n × log2(n).
var weights = func() (all [MaxEstimate + 1]float32) {
	for n := 1; n < len(all); n++ {
		all[n] = float32(float64(n) * math.Log2(float64(n)))
	}
	return all
}()

// Estimate returns roughly how many bits the numbers would take in a List.
func Estimate(numbers []int64) int {
	if len(numbers) < minForTable {
		return Rough(numbers)
	}
	const bitsPerCode = 3
	var counts [1 << symbolBits]uint16
	var used [MaxEstimate + 1]uint16
	distinct, extra := 0, 0
	for _, n := range numbers {
		symbol := symbolOf(n) % (1 << symbolBits)
		used[distinct] = symbol
		if counts[symbol] == 0 {
			distinct++
		}
		counts[symbol]++
	}
	information := weights[len(numbers)]
	for _, symbol := range used[:distinct] {
		information -= weights[counts[symbol]]
		extra += int(counts[symbol]) * int(meanings[symbol].extra)
	}
	return int(information) + extra + bitsPerCode*distinct
}

// Rough is a quicker Estimate that looks only at the sizes of the numbers.
func Rough(numbers []int64) int {
	total := 0
	for _, n := range numbers {
		length := bits.Len64(zigzag(n))
		total += length + 2*min(length, 1)
	}
	return total
}
