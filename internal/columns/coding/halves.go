package coding

import (
	"math"
	"slices"

	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// halves is for embeddings. Their floats of 4 bytes were mostly computed with half the precision,
// and then all divided by the length of their vector. Each is written as that half, the divisor,
// which seldom changes, and how many floats further on the value lies.
type halves struct {
	spelling                 floatSpelling
	halves, divisors, errors numbers.Sequence
	divisor                  float32 // the latest
}

// droppedBits of a float's 23 bits of fraction are zero in a half.
const droppedBits = 13

func (c *halves) parameters(h header) {
	c.spelling.size = 4
	h.boolean(&c.spelling.isText)
}

func fitHalves(s *sample) coding {
	const shortestText = 10
	c := halves{spelling: floatSpelling{4, s.longest != 4}}
	if s.place.depth == 0 || len(s.values) < witnesses || c.spelling.isText && (s.longest < shortestText || s.longest > 16) {
		return nil
	}
	var floats [witnesses]int64
	for i := range floats {
		x, ok := c.spelling.parse(s.first[i])
		if floats[i] = int64(x); !ok || x&0x7f800000 < 0x30000000 || x&0x7f800000 > 0x48000000 {
			return nil
		}
	}
	// Short decimals are better off as such, and need no search.
	isShort := func(x int64) bool {
		_, ok := shortScale(floatOf(uint64(x), 4), 4)
		return ok
	}
	if isShort(floats[0]) && isShort(floats[1]) && isShort(floats[2]) || slices.Contains(floats[1:], floats[0]) || !c.findDivisor(floats[:]) {
		return nil
	}
	return &halves{spelling: c.spelling, divisor: c.divisor}
}

// witnesses is how many floats must agree on a divisor.
const witnesses = 12

// halfOf returns the half for a float, and the error. It reports whether that is small.
func halfOf(x uint32, divisor float32) (half uint32, ulps int32, ok bool) {
	const maxULPs = 3
	half = (math.Float32bits(math.Float32frombits(x)*divisor) + 1<<(droppedBits-1)) >> droppedBits
	ulps = int32(x - quotientOf(half, divisor))
	// Processors differ in which NaN they make.
	return half, ulps, -maxULPs <= ulps && ulps <= maxULPs && x&0x7f800000 != 0x7f800000
}

func quotientOf(half uint32, divisor float32) uint32 {
	return math.Float32bits(math.Float32frombits(half<<droppedBits) / divisor)
}

// findDivisor tries each half that the first float could be, and then the floats around the
// divisor that follows from it.
func (c *halves) findDivisor(floats []int64) bool {
	const around, looks = 3, 64
	errorOf := func(divisor float32, floats []int64) (sum int32, ok bool) {
		for _, x := range floats {
			_, ulps, ok := halfOf(uint32(x), divisor)
			if !ok {
				return 0, false
			}
			sum += max(ulps, -ulps)
		}
		return sum, true
	}
	first := uint32(floats[0]) &^ (1 << 31)
	for step := range uint32(1 << (23 - droppedBits)) {
		divisor := math.Float32frombits((first>>droppedBits+step)<<droppedBits) / math.Float32frombits(first)
		if _, ok := errorOf(divisor, floats[1:min(len(floats), witnesses)]); !ok || !(divisor > 0.5 && divisor < 4) {
			continue
		}
		c.divisor = divisor
		least := int32(math.MaxInt32)
		for near := math.Float32bits(divisor) - around; near <= math.Float32bits(divisor)+around; near++ {
			if sum, ok := errorOf(math.Float32frombits(near), floats[:min(len(floats), looks)]); ok && sum < least {
				c.divisor, least = math.Float32frombits(near), sum
			}
		}
		return true
	}
	return false
}

func (c *halves) findExceptions(w *Writer, values []Value, exceptions []int64) []int64 {
	const unparsed = -1
	floats, divisors := w.Scratch.Take(len(values)), w.Scratch.Take(len(values))[:0]
	for i, v := range values {
		x, ok := c.spelling.parse(w.Bytes(v))
		if floats[i] = int64(x); !ok {
			floats[i] = unparsed
		}
	}
	fitting, failures := floats[:0], 0
	for i, x := range floats {
		_, _, ok := halfOf(uint32(x), c.divisor)
		// A search is slow, so each that fails puts off the next for longer.
		if !ok && x != unparsed && len(exceptions) >= 1<<failures-1 {
			if c.findDivisor(floats[i:]) {
				_, _, ok = halfOf(uint32(x), c.divisor)
			} else {
				failures++
			}
		}
		if !ok || x == unparsed {
			exceptions = append(exceptions, int64(i))
			continue
		}
		fitting, divisors = append(fitting, x), append(divisors, int64(math.Float32bits(c.divisor)))
	}
	w.parts.numbers, w.parts.details = fitting, divisors
	return exceptions
}

// halfBits is the size of a half with its sign, which is moved to the bottom.
const halfBits = 32 - droppedBits

func (c *halves) encode(w *Writer, values []Value, at place) {
	rows, floats, divisors, errors := w.rowsOf(values, at), w.parts.numbers, w.parts.details, w.Scratch.Take(len(values))
	for i, x := range floats {
		half, ulps, _ := halfOf(uint32(x), math.Float32frombits(uint32(divisors[i])))
		floats[i], errors[i] = int64(half<<1&(1<<halfBits-1)|half>>(halfBits-1)), int64(ulps)
	}
	c.halves.Write(&w.Writer, floats, rows)
	c.divisors.Write(&w.Writer, divisors, rows)
	c.errors.Write(&w.Writer, errors, rows)
}

func (c *halves) decode(r *Reader, values []Value, at place) {
	rows, all := r.rowsOf(values, at), r.Scratch.Take(3*len(values))
	halves, divisors, errors := all[:len(values)], all[len(values):2*len(values)], all[2*len(values):]
	c.halves.Read(&r.Reader, halves, rows)
	c.divisors.Read(&r.Reader, divisors, rows)
	c.errors.Read(&r.Reader, errors, rows)
	for i, n := range halves {
		half := uint32(n)>>1 | uint32(n)&1<<(halfBits-1)
		r.Grow(maxFormatted)
		start := len(r.Buf)
		r.Buf = c.spelling.format(r.Buf, uint64(quotientOf(half, math.Float32frombits(uint32(divisors[i])))+uint32(errors[i])))
		values[i] = NewValue(start, len(r.Buf), values[i].row())
	}
	r.checkMade(0)
}
