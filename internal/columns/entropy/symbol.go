package entropy

import "math"

// Huffman tables code symbols. A number from -128 to 127 has a symbol of its own. The
// symbol of any other gives its sign, its length and its top three bits, and the
// rest follow as they are. A negative number counts as its complement.
const (
	exactBits   = 7
	perSign     = 1<<exactBits + 4*(63-exactBits)
	escape      = 2 * perSign // says that a symbol without a code follows
	symbolCount = escape + 1
	symbolBits  = 10
	symbolMask  = 1<<symbolBits - 1
)

// A meaning is the numbers that a symbol stands for: top, followed by extra bits.
type meaning struct {
	top   int8
	extra uint8
}

func (m meaning) number(extra uint64) int64 { return int64(m.top)<<(m.extra&63) | int64(extra) }

var meanings = func() (all [1 << symbolBits]meaning) {
	for symbol := range perSign {
		m := meaning{top: int8(symbol)}
		if large := symbol - 1<<exactBits; large >= 0 {
			m = meaning{top: int8(4 + large%4), extra: uint8(exactBits - 2 + large/4)}
		}
		all[symbol] = m
		all[perSign+symbol] = meaning{^m.top, m.extra}
	}
	return all
}()

func symbolOf(n int64) uint16 {
	sign := n >> 63
	n ^= sign
	// A float's exponent and next two bits make the symbol, much faster than
	// bits.Len64. The cleared bit keeps rounding from reaching them.
	const firstLarge = (1023 + exactBits) << 2
	large := int64(math.Float64bits(float64(n&^(n>>8)))>>50) - firstLarge + 1<<exactBits
	if n >= 1<<exactBits {
		n = large
	}
	return uint16(n + sign&perSign)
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

// An Estimator has the room for Estimate. The zero Estimator is ready.
type Estimator struct {
	counts [1 << symbolBits]uint16 // all zero between calls
	used   [MaxEstimate + 1]uint16
}

// Estimate returns roughly how many bits the numbers would take in a List.
func (e *Estimator) Estimate(numbers []int64) int {
	if len(numbers) < minForTable {
		return Rough(numbers)
	}
	const bitsPerCode = 3
	counts, used := &e.counts, &e.used
	distinct, extra := 0, 0
	for _, n := range numbers {
		symbol := symbolOf(n) & symbolMask
		used[distinct] = symbol
		if counts[symbol] == 0 {
			distinct++
		}
		counts[symbol]++
	}
	information, others := weights[len(numbers)], len(numbers)-int(counts[0])
	for _, symbol := range used[:distinct] {
		information -= weights[counts[symbol]]
		extra += int(counts[symbol]) * int(meanings[symbol].extra)
		counts[symbol] = 0
	}
	// A code takes at least a bit, and only zeros can do without one.
	return max(int(information), others) + extra + bitsPerCode*distinct
}

// Rough is a quicker Estimate that looks only at the sizes of the numbers.
func Rough(numbers []int64) int {
	total := 0
	for _, n := range numbers {
		// The exponent of 1 is 1023, and that of 0 is 0.
		exponent := int(math.Float64bits(float64(n)) >> 52 & 0x7ff)
		total += max(exponent-1019, 0)
	}
	return total
}
