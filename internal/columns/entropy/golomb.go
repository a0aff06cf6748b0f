package entropy

import "math/bits"

// A golomb is an exponential Golomb code. It takes a few bits to describe and no
// memory, so it serves until a list has shown that a Huffman table would pay.
type golomb struct {
	order  uint8 // numbers below 1<<order take order+1 bits
	signed bool
}

// golombHeaderBits is roughly what it costs to announce a golomb.
const golombHeaderBits = 10

func (g golomb) unsigned(n int64) uint64 {
	if g.signed {
		return zigzag(n)
	}
	return uint64(n)
}

// cost returns the bits that the numbers take.
func (g golomb) cost(numbers []int64) int {
	total := 0
	for _, n := range numbers {
		total += g.costOf(n)
	}
	return total
}

func (g golomb) costOf(n int64) int {
	excess := bits.Len64(g.unsigned(n) >> (g.order & 63))
	return int(g.order) + max(2*excess, 1)
}

// fitGolomb returns a good code for the numbers, and the bits that they take in it.
func fitGolomb(numbers []int64) (golomb, int) {
	var signs int64
	for _, n := range numbers {
		signs |= n
	}
	below := golomb{signed: signs < 0}
	lengths := 0
	for _, n := range numbers {
		lengths += bits.Len64(below.unsigned(n))
	}
	below.order = uint8(min(max(2*lengths-len(numbers), 0)/(2*len(numbers)), 62))
	above := golomb{below.order + 1, below.signed}
	belowCost, aboveCost := below.cost(numbers), above.cost(numbers)
	if aboveCost < belowCost {
		return above, aboveCost
	}
	return below, belowCost
}

func (g golomb) write(w *Writer, numbers []int64) {
	for _, n := range numbers {
		w.golomb(g.unsigned(n), uint(g.order))
	}
}

func (g golomb) read(r *Reader, numbers []int64) {
	for i := 0; i < len(numbers); i++ {
		i += readShortGolombs(r, numbers[i:], uint(g.order))
		if i < len(numbers) {
			numbers[i] = int64(r.golomb(uint(g.order)))
		}
	}
	if g.signed {
		for i, u := range numbers {
			numbers[i] = unzigzag(uint64(u))
		}
	}
}

// readShortGolombs reads numbers until one takes more than a single load, and returns
// how many it read.
func readShortGolombs(r *Reader, numbers []int64, order uint) int {
	at, i := r.at, 0
	for ; i < len(numbers) && at <= r.end; i++ {
		next := bitsAt(r.buf, at)
		excess := uint(bits.TrailingZeros64(next))
		top := min(excess, 1)
		open := order + excess - top
		if excess+1+open > maxShort {
			break
		}
		numbers[i] = int64(uint64(top)<<(open&63) | next>>((excess+1)&63)&masks[open&63])
		at += excess + 1 + open
	}
	r.skip(at - r.at)
	return i
}

// golomb writes in unary how many bits u has beyond order, and then the bits of
// u that this leaves open.
func (w *Writer) golomb(u uint64, order uint) {
	excess := uint(bits.Len64(u >> order))
	open := order + max(excess, 1) - 1
	if size := excess + 1 + open; size <= maxShort {
		w.reserve(8)
		w.put((u&lowBits(open)<<1|1)<<excess, size)
		return
	}
	w.Bits(0, excess)
	w.Bits(1, 1)
	w.Bits(u, open)
}

func (r *Reader) golomb(order uint) uint64 {
	excess := uint(bits.TrailingZeros64(r.peek() | 1<<32))
	r.skip(excess)
	for order+excess <= 64 && r.err == nil && !r.Bool() {
		excess++
	}
	if order+excess > 64 {
		r.Fail("a number has more than 64 bits")
	}
	if r.err != nil {
		return 0
	}
	open := order + max(excess, 1) - 1
	return uint64(min(excess, 1))<<open | r.Bits(open)
}
