package coding

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// This file has the forms for floats that have far more digits than what they were made from.

// A floatSpelling is a float of 4 or 8 bytes: in binary, or in the shortest text, as PostgreSQL prints it.
type floatSpelling struct {
	size   int
	isText bool
}

func (f floatSpelling) parse(v []byte) (bits uint64, ok bool) {
	if !f.isText {
		return word{size: f.size}.load(v), len(v) == f.size
	}
	if len(v) > maxFormatted/2 {
		return 0, false
	}
	x, err := strconv.ParseFloat(string(v), 8*f.size)
	var room [maxFormatted]byte
	bits = bitsOf(x, f.size)
	return bits, err == nil && bytes.Equal(f.format(room[:0], bits), v)
}

func (f floatSpelling) format(dst []byte, bits uint64) []byte {
	if !f.isText {
		return word{size: f.size}.append(dst, bits)
	}
	x, notation, limit := floatOf(bits, f.size), byte('e'), 1e15
	if f.size == 4 {
		limit = 1e6
	}
	if size := math.Abs(x); size == 0 || size >= 0.99999997e-4 && size < limit {
		notation = 'f'
	}
	return strconv.AppendFloat(dst, x, notation, -1, 8*f.size)
}

// findLongFloats reports whether a sample may hold floats of 8 bytes with a dozen digits or more.
func (s *sample) findLongFloats() (f floatSpelling, ok bool) {
	const leastText = 14
	f = floatSpelling{size: 8, isText: s.longest != 8}
	if s.longest < leastText && f.isText || s.longest > maxFormatted/2 || len(s.values) < 8 {
		return f, false
	}
	long := s.count(func(v []byte) bool {
		if f.isText {
			// A rounding error, as in 51.846000000000004, is for a decimal's detail.
			return len(v) >= leastText && looksDecimal(v) && bytes.IndexByte(v, '.') >= 0 && !endsInError(v)
		}
		if len(v) != 8 || v[0]&0x7f-0x3e > 3 {
			return false
		}
		_, isShort := shortScale(floatOf(word{size: 8}.load(v), 8), 8)
		return !isShort
	})
	return f, 8*long >= len(s.values)
}

// A quotient is the form of averages, such as 19.8233333333333. The number is as for a decimal,
// cut off after the scale. The detail names the fraction of its last digit that is left, here
// a third, and how many floats further on the value lies.
type quotient struct {
	spelling floatSpelling
	scale    int
	rounded  bool // to 15 digits
}

const maxQuotientScale = 6

func (q *quotient) parameters(h header) {
	q.spelling.size = 8
	h.boolean(&q.spelling.isText)
	h.count("a quotient's scale", &q.scale, maxQuotientScale)
	h.boolean(&q.rounded)
}

type fraction struct{ above, below int64 }

// fractions are those from 0 up to 1 with a denominator up to 60, in lowest terms and by
// denominator. fractionAt has the index for a fraction's first four digits, and else 0.
var fractions, fractionAt = func() (all []fraction, at [10000]uint16) {
	all = []fraction{{0, 1}}
	for below := int64(2); below <= 60; below++ {
		for above := int64(1); above < below; above++ {
			if digits := above * 10000 / below; at[digits] == 0 {
				at[digits] = uint16(len(all))
				all = append(all, fraction{above, below})
			}
		}
	}
	return all, at
}()

const fractionBits = 11

func fitQuotient(s *sample) coding {
	spelling := s.longFloats
	if !s.hasLongFloats {
		return nil
	}
	var room [len(s.room)]uint64
	floats := room[:0]
	for _, v := range s.values {
		if x, ok := spelling.parse(v); ok {
			floats = append(floats, x)
		}
	}
	const missBits = 48
	var best *quotient
	bestCost := len(floats) * missBits / 2
	for i := range 2 * (maxQuotientScale + 1) {
		q, cost, endless := quotient{spelling, i / 2, i%2 == 1}, 0, 0
		for _, x := range floats {
			_, detail, ok := q.split(x)
			if cost += 3 * q.scale; !ok {
				cost += missBits
				continue
			}
			cost += bits.Len64(uint64(detail))
			if 10000%fractions[detail%(1<<fractionBits)].below != 0 {
				endless++
			}
		}
		if cost < bestCost && 8*endless >= len(floats) {
			best, bestCost = &q, cost
		}
	}
	if best == nil {
		return nil
	}
	return fitNumber(s, best)
}

func (q *quotient) parse(v []byte) (n, detail int64, ok bool) {
	x, ok := q.spelling.parse(v)
	if !ok {
		return 0, 0, false
	}
	return q.split(x)
}

func (q *quotient) split(x uint64) (n, detail int64, ok bool) {
	const maxULPs, largest, nudge = 8, 1e10, 2e-5
	scaled := math.Abs(floatOf(x, 8))*floatPowers[q.scale] + nudge
	if !(scaled < largest) {
		return 0, 0, false
	}
	n = int64(scaled)
	detail = int64(fractionAt[int((scaled-float64(n))*10000)])
	if x>>63 != 0 {
		n = -n
	}
	ulps := int64(x - q.bits(n, detail))
	return n, detail | (ulps<<1^ulps>>63)<<fractionBits, -maxULPs <= ulps && ulps <= maxULPs
}

// bits returns the float for a number and the index of a fraction.
func (q *quotient) bits(n, index int64) uint64 {
	f := fractions[min(int(index), len(fractions)-1)]
	whole := max(n, -n)
	x := float64(whole*f.below+f.above) / (float64(f.below) * floatPowers[q.scale])
	if digits, _ := slices.BinarySearch(powersOfTen[:], whole+1); q.rounded && digits <= 15 {
		unit := powersOfTen[15-digits]
		x = float64(whole*unit+(2*f.above*unit+f.below)/(2*f.below)) / floatPowers[q.scale+15-digits]
	}
	return math.Float64bits(x) | uint64(n)&(1<<63)
}

func (q *quotient) format(dst []byte, n, detail int64) []byte {
	ulps := uint64(detail) >> fractionBits
	return q.spelling.format(dst, q.bits(n, detail&(1<<fractionBits-1))+(ulps>>1^-(ulps&1)))
}

// widened is the form of short decimals that were once floats of 4 bytes, such as 881.270020 for
// 881.27. The number is that decimal's. The float is spelled as one of 8 bytes, or rounded to some places.
type widened struct {
	scale  int
	style  widenedStyle
	places int
}

type widenedStyle = int

const (
	inBinary widenedStyle = iota
	inShortestText
	inDecimal
	inNumeric
)

func (f *widened) parameters(h header) {
	h.count("the scale of a widened float", &f.scale, maxScale)
	h.count("the style of a widened float", &f.style, inNumeric)
	if f.style >= inDecimal {
		h.count("the places of a widened float", &f.places, maxNumericScale)
	}
}

func fitWidened(s *sample) coding {
	const leastPlaces = 5
	var f widened
	middle := s.values[len(s.values)/2]
	_, digits, _ := bytes.Cut(middle, []byte("."))
	switch {
	case len(s.values) < 8:
		return nil
	case s.hasLongFloats && s.longFloats.isText:
		f.style = inShortestText
	case s.hasLongFloats:
		f.style = inBinary
	case looksNumeric(middle) && middle[7] >= leastPlaces:
		f.style, f.places = inNumeric, int(middle[7])
	case len(digits) >= leastPlaces && len(digits) <= maxNumericScale && looksDecimal(middle):
		f.style, f.places = inDecimal, len(digits)
	default:
		return nil
	}
	for ; f.scale <= 6 && (f.style < inDecimal || f.scale <= f.places-2); f.scale++ {
		misses := 0
		for _, v := range s.values {
			if _, _, ok := f.parse(v); !ok {
				if misses++; 16*misses > len(s.values) {
					break
				}
			}
		}
		if 16*misses <= len(s.values) {
			return &number{form: &widened{f.scale, f.style, f.places}}
		}
	}
	return nil
}

func (f *widened) parse(v []byte) (n, detail int64, ok bool) {
	var spelled int64
	switch f.style {
	case inDecimal:
		spelled, ok = (&decimal{scale: f.places}).parsePlain(v)
	case inNumeric:
		spelled, detail, ok = (&numeric{scale: f.places}).parse(v)
	default:
		var x uint64
		x, ok = floatSpelling{8, f.style == inShortestText}.parse(v)
		spelled = int64(x)
	}
	x := float64(spelled) / floatPowers[f.places]
	if f.style < inDecimal {
		x = math.Float64frombits(uint64(spelled))
	}
	if x *= floatPowers[f.scale]; !(math.Abs(x) < 1<<24) {
		return 0, 0, false
	}
	n = int64(math.Round(x))
	return n, 0, ok && detail == 0 && f.spelled(n) == spelled
}

// spelled returns the bits of the float, or else its digits.
func (f *widened) spelled(n int64) int64 {
	x := float64(float32(float64(int32(n)) / floatPowers[f.scale]))
	if f.style < inDecimal {
		return int64(math.Float64bits(x))
	}
	return int64(math.RoundToEven(max(min(x*floatPowers[f.places], maxExact), -maxExact)))
}

func (f *widened) format(dst []byte, n, _ int64) []byte {
	switch f.style {
	case inDecimal:
		return (&decimal{scale: f.places}).format(dst, f.spelled(n), 0)
	case inNumeric:
		return (&numeric{scale: f.places}).format(dst, f.spelled(n), 0)
	}
	return floatSpelling{8, f.style == inShortestText}.format(dst, uint64(f.spelled(n)))
}
