package columns

import "math/bits"

// A list of numbers is written as base + step*rest, either each number itself
// or its difference from the one before. The rests are split into planes of one
// byte each. All arithmetic wraps around.
const (
	planesMask = 0x0f
	deltaFlag  = 0x10
)

// writeNumbers writes one or more numbers, and overwrites them.
func (w *writer) writeNumbers(numbers []int64) {
	var form byte
	first := numbers[0]
	base, top := bounds(numbers)
	if base != top && deltasAreSmaller(numbers, base) {
		form, numbers = deltaFlag, toDeltas(numbers)
		base, top = bounds(numbers)
	}
	var step uint64
	planes := 0
	if base != top {
		step = toRests(numbers, base)
		planes = (bits.Len64(uint64(top-base)/step) + 7) / 8
	}
	if w.byte(form | byte(planes)); form == deltaFlag {
		w.varint(first)
	}
	if w.varint(base); planes == 0 {
		return
	}
	w.uvarint(step)
	for plane := range planes - 1 {
		putPlane(extend(&w.low, len(numbers)), numbers, plane)
	}
	putPlane(extend(&w.high, len(numbers)), numbers, planes-1)
}

func bounds(numbers []int64) (least, most int64) {
	least, most = numbers[0], numbers[0]
	for _, n := range numbers {
		least, most = min(least, n), max(most, n)
	}
	return least, most
}

// deltasAreSmaller compares a sample of the two forms by their lengths in bits.
func deltasAreSmaller(numbers []int64, least int64) bool {
	saved := 0
	for i := 1; i < len(numbers); i += 1 + len(numbers)/64 {
		delta := numbers[i] - numbers[i-1]
		saved += bits.Len64(uint64(numbers[i]-least)) - bits.Len64(uint64(delta<<1^delta>>63)) - 1
	}
	return saved > 0
}

func toDeltas(numbers []int64) []int64 {
	for i := range len(numbers) - 1 {
		numbers[i] = numbers[i+1] - numbers[i]
	}
	return numbers[:len(numbers)-1]
}

// toRests subtracts base, and divides by the greatest common divisor, which it
// returns. Not all of the numbers may equal base.
func toRests(numbers []int64, base int64) (step uint64) {
	for i, n := range numbers {
		numbers[i] = n - base
	}
	for _, n := range numbers {
		if step = gcd(uint64(n), step); step == 1 {
			return 1
		}
	}
	for i, n := range numbers {
		numbers[i] = int64(uint64(n) / step)
	}
	return step
}

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func putPlane(dst []byte, numbers []int64, plane int) {
	shift := 8 * plane & 63
	for i, n := range numbers[:len(dst)] {
		dst[i] = byte(n >> shift)
	}
}

// readNumbers reads n numbers, at least one, into the buffer and returns them.
func (r *reader) readNumbers(buffer *[]int64, n int) []int64 {
	*buffer = resize(*buffer, n)
	numbers, form := *buffer, r.byte()
	if form&^deltaFlag > 8 {
		r.fail(corrupt("a list of numbers has the unknown form %#x", form))
		return numbers
	}
	rests := numbers
	if form&deltaFlag != 0 {
		numbers[0], rests = r.varint(), numbers[1:]
	}
	r.readRests(rests, int(form&planesMask))
	if form&deltaFlag != 0 {
		var sum int64
		for i, delta := range numbers {
			sum += delta
			numbers[i] = sum
		}
	}
	return numbers
}

func (r *reader) readRests(numbers []int64, planes int) {
	base := r.varint()
	for i := range numbers {
		numbers[i] = base
	}
	if planes == 0 {
		return
	}
	step := int64(r.uvarint())
	for range planes - 1 {
		addPlane(numbers, r.take(&r.low, len(numbers)), step)
		step <<= 8
	}
	addPlane(numbers, r.take(&r.high, len(numbers)), step)
}

func addPlane(numbers []int64, plane []byte, weight int64) {
	numbers = numbers[:len(plane)]
	for i, b := range plane {
		numbers[i] += int64(b) * weight
	}
}
