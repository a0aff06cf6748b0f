package coding

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// A decimal is the form of integers, numerics and floats in text. The number is
// the value times ten to the power of the scale.
//
// A detail other than 0 spells a float near that, as PostgreSQL prints one:
// 51.846000000000004 or 3.7e-05.
type decimal struct {
	scale int
	// trimmed drops zeros from the end of the fraction, and then a bare point.
	trimmed bool
	// padding is the fewest digits before the point, less one.
	padding int
}

func (d *decimal) parameters(h header) {
	h.count("a decimal's scale", &d.scale, maxScale)
	h.boolean(&d.trimmed)
	h.count("a decimal's padding", &d.padding, maxDigits-1)
}

func fitDecimal(s *sample) coding {
	if !slices.ContainsFunc(s.values, isNoInteger) {
		return &number{form: new(decimal)}
	}
	if !s.mostlyNumbers(looksDecimal) {
		return nil
	}
	var d decimal
	var scales scaleCounts
	zeroEnds, padded, short := 0, 0, 0
	for _, v := range s.values {
		if !looksDecimal(v) {
			continue
		}
		whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(v, []byte("-")), []byte("."))
		scale := len(fraction)
		if f, ok := parseOddFloat(v); ok {
			if near, ok := shortScale(f, 8); ok {
				scale = near
			}
		}
		scales[min(scale, maxScale)]++
		if bytes.HasSuffix(fraction, []byte("0")) {
			zeroEnds++
		}
		if len(whole) > 1 && whole[0] == '0' {
			d.padding = min(len(whole), maxDigits) - 1
			padded++
		}
	}
	for _, v := range s.values {
		if len(v) <= d.padding {
			short++
		}
	}
	if short > padded {
		d.padding = 0
	}
	d.scale = scales.best()
	shorter := 0
	for _, count := range scales[:d.scale] {
		shorter += count
	}
	d.trimmed = d.scale > 0 && shorter >= zeroEnds
	return fitNumber(s, &d)
}

func isNoInteger(v []byte) bool {
	_, ok := new(decimal).parsePlain(v)
	return !ok
}

// fitNumber returns the coding for a form, unless that fits too little of the sample.
func fitNumber(s *sample, f form) coding {
	fitting := s.count(func(v []byte) bool {
		_, _, ok := f.parse(v)
		return ok
	})
	if 8*fitting < len(s.values) {
		return nil
	}
	return &number{form: f}
}

// looksDecimal reports whether v is a number at some scale.
func looksDecimal(v []byte) bool {
	v = bytes.TrimPrefix(v, []byte("-"))
	whole := countDigits(v)
	if whole == 0 || whole > maxDigits {
		return false
	}
	v = v[whole:]
	if len(v) > 1 && v[0] == '.' {
		v = v[1+countDigits(v[1:]):]
	}
	return len(v) == 0 || len(v) == len("e-05") && v[0] == 'e' && v[1] == '-'
}

func isDigit(b byte) bool { return b-'0' <= 9 }

func countDigits(v []byte) int {
	n := 0
	for n < len(v) && isDigit(v[n]) {
		n++
	}
	return n
}

func (d *decimal) parse(v []byte) (n, detail int64, ok bool) {
	if n, ok := d.parsePlain(v); ok {
		return n, 0, true
	}
	f, ok := parseOddFloat(v)
	if !ok {
		return 0, 0, false
	}
	n, ulps, ok := nearDecimal(f, d.scale, 8)
	detail = ulps
	if ulps >= 0 {
		detail++
	}
	var room [maxFormatted]byte
	return n, detail, ok && bytes.Equal(d.format(room[:0], n, detail), v)
}

func (d *decimal) parsePlain(v []byte) (n int64, ok bool) {
	const limit = 1e18 / 10
	negative := len(v) > 0 && v[0] == '-'
	if negative {
		v = v[1:]
	}
	i := 0
	for ; i < len(v) && isDigit(v[i]); i++ {
		n = 10*n + int64(v[i]-'0')
	}
	if i <= d.padding || i > maxDigits || i > d.padding+1 && v[0] == '0' {
		return 0, false
	}
	missing := d.scale
	if i < len(v) {
		fraction := v[i+1:]
		missing -= len(fraction)
		if v[i] != '.' || len(fraction) == 0 || missing < 0 || d.trimmed && v[len(v)-1] == '0' {
			return 0, false
		}
		for _, b := range fraction {
			if !isDigit(b) || n >= limit {
				return 0, false
			}
			n = 10*n + int64(b-'0')
		}
	}
	if missing > 0 {
		if !d.trimmed || missing > maxDigits || n >= powersOfTen[maxDigits-missing] {
			return 0, false
		}
		n *= powersOfTen[missing]
	}
	if negative {
		return -n, n != 0
	}
	return n, true
}

// parseOddFloat parses a float that has an exponent, or what looks like a
// rounding error. It spares most other values the slow attempt.
func parseOddFloat(v []byte) (float64, bool) {
	hasExponent := len(v) >= len("1e-05") && v[len(v)-4] == 'e'
	if len(v) > maxFormatted/2 || !hasExponent && !endsInError(v) || !looksDecimal(v) {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(v), 64)
	return f, err == nil
}

func endsInError(v []byte) bool {
	const shortest = 16
	return len(v) >= shortest && (string(v[len(v)-6:len(v)-2]) == "0000" || string(v[len(v)-6:len(v)-2]) == "9999")
}

func (d *decimal) format(dst []byte, n, detail int64) []byte {
	if detail != 0 {
		return d.formatFloat(dst, n, detail)
	}
	u := uint64(n)
	if n < 0 {
		dst = append(dst, '-')
		u = -u
	}
	room := [40]byte([]byte("0000000000000000000000000000000000000000"))
	start := len(room)
	for ; u > 0; u /= 1e8 {
		start -= 8
		store(room[:], start, eightDigits(u%1e8)+asciiZeros)
	}
	point := len(room) - d.scale
	start = min(start, point-1-d.padding)
	end := len(room)
	for start < point-1-d.padding && room[start] == '0' {
		start++
	}
	for d.trimmed && end > point && room[end-1] == '0' {
		end--
	}
	dst = append(dst, room[start:point]...)
	if end > point {
		dst = append(append(dst, '.'), room[point:end]...)
	}
	return dst
}

func (d *decimal) formatFloat(dst []byte, n, detail int64) []byte {
	ulps := detail
	if detail > 0 {
		ulps--
	}
	f := math.Float64frombits(floatBits(n, d.scale, 8) + uint64(ulps))
	notation := byte('e')
	if size := math.Abs(f); size >= 1e-4 && size < 1e15 {
		notation = 'f'
	}
	return strconv.AppendFloat(dst, f, notation, -1, 64)
}

// These are the paths that most decimals take. They work on eight digits at once,
// each in a byte of one word and the first lowest.

const asciiZeros = '0' * lowBitOfEach

// nonDigits returns the top bit of the first byte above 9, and perhaps of later ones.
func nonDigits(digits uint64) uint64 { return (digits + 0x76*lowBitOfEach | digits) & highBitOfEach }

// valueOf returns the number that eight digits spell. It joins neighbours three times.
func valueOf(digits uint64) uint64 {
	twos := digits * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	fours := twos * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return fours * (10000<<32 + 1) >> 32
}

var fourDigits = func() (all [10000]uint32) {
	for n := range all {
		all[n] = uint32(n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24)
	}
	return all
}()

// eightDigits is the reverse of valueOf, for u below 1e8.
func eightDigits(u uint64) uint64 {
	high := uint32(u) / 10000
	return uint64(fourDigits[high]) | uint64(fourDigits[uint32(u)-10000*high])<<32
}

func (d *decimal) parseMany(buf []byte, values []Value, ns []int64) int {
	switch {
	case d.padding > 0 || d.scale > 8:
		return 0
	case d.scale == 0:
		return parseIntegers(buf, values, ns)
	}
	return d.parseFractions(buf, values, ns)
}

// skipSign returns where the digits of v start, and -1 if it is negative or else 0.
func skipSign(buf []byte, v Value) (start int, sign int64) {
	if buf[v.Start():][:1][0] == '-' {
		sign = -1
	}
	return v.Start() - int(sign), sign
}

// leastWith has, for each count of digits, the least number that is spelled with so many.
var leastWith = [9]uint64{1, 0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

func parseIntegers(buf []byte, values []Value, ns []int64) int {
	ns = ns[:len(values)]
	for i, v := range values {
		start, sign := skipSign(buf, v)
		size := uint(v.end() - start)
		if size-1 > 7 {
			return i
		}
		digits := (load(buf, start) ^ asciiZeros) << ((64 - 8*size) & 63)
		u := valueOf(digits)
		n := int64(u) ^ sign - sign
		if nonDigits(digits) != 0 || u < leastWith[size] || n>>63 != sign {
			return i
		}
		ns[i] = n
	}
	return len(values)
}

func (d *decimal) parseFractions(buf []byte, values []Value, ns []int64) int {
	ns = ns[:len(values)]
	unit := uint64(powersOfTen[d.scale])
	for i, v := range values {
		start, sign := skipSign(buf, v)
		size := v.end() - start
		digits := load(buf, start) ^ asciiZeros
		count := min(bits.TrailingZeros64(nonDigits(digits))/8, size)
		places := max(size-count-1, 0)
		if count < 1 || places > d.scale {
			return i
		}
		whole := valueOf(digits << ((64 - 8*count) & 63))
		fraction := (load(buf, start+count+1) ^ asciiZeros) & lowBytes[places]
		n := int64(whole*unit+valueOf(fraction<<((64-8*d.scale)&63))) ^ sign - sign
		if nonDigits(fraction) != 0 || whole < leastWith[count] || n>>63 != sign {
			return i
		}
		if size > count && (places == 0 || buf[start+count] != '.' || d.trimmed && buf[v.end()-1] == '0') {
			return i
		}
		if !d.trimmed && places < d.scale {
			return i
		}
		ns[i] = n
	}
	return len(values)
}

func (d *decimal) formatMany(a *Arena, values []Value, ns []int64) int {
	if d.scale+d.padding > 7 {
		return 0
	}
	done := 0
	if d.scale+d.padding == 0 {
		done = formatSmall(values, ns)
	}
	return done + d.formatSlots(a, values[done:], ns[done:])
}

// Each Arena has the small integers spelled out at smallStart, in slots of 4 bytes.
const (
	leastSmall = -999
	smallCount = 10000 - leastSmall
)

var smallIntegers, smallSizes = func() (spelled []byte, sizes [smallCount]uint8) {
	for i := range sizes {
		digits := strconv.Itoa(leastSmall + i)
		spelled = append(spelled, (digits + "   ")[:4]...)
		sizes[i] = uint8(len(digits))
	}
	return spelled, sizes
}()

func formatSmall(values []Value, ns []int64) int {
	values = values[:len(ns)]
	for i, n := range ns {
		slot := uint64(n - leastSmall)
		if slot >= smallCount {
			return i
		}
		start := smallStart + 4*int(slot)
		values[i] = NewValue(start, start+int(smallSizes[slot]), values[i].row())
	}
	return len(ns)
}

// formatSlots puts a sign, eight digits and a point in each slot, and makes a Value
// of the part that is wanted.
func (d *decimal) formatSlots(a *Arena, values []Value, ns []int64) int {
	const slotSize = 10
	buf, at := a.extend(slotSize * len(values))
	ns = ns[:len(values)]
	scale, trimmed := d.scale, d.trimmed
	lastLeading := uint64(1) << (8 * (7 - scale - d.padding))
	for i, n := range ns {
		sign := n >> 63
		u := uint64(n ^ sign - sign)
		if u >= 1e8 {
			a.Buf = a.Buf[:at]
			return i
		}
		slot := (*[slotSize + 8]byte)(buf[at : at+slotSize+8])
		digits := eightDigits(u)
		start := 1 + bits.TrailingZeros64(digits|lastLeading)>>3&7
		end := 9
		store(slot[:], 1, digits+asciiZeros)
		slot[start-1] = '-'
		if scale > 0 {
			end = 9 - scale
			store(slot[:], end, (digits+asciiZeros)>>(8*(7-scale)&63)&^0xff|'.')
			places := scale
			if trimmed {
				places = max(scale-bits.LeadingZeros64(digits)>>3, 0)
			}
			end += places + min(places, 1)
		}
		values[i] = NewValue(at+start+int(sign), at+end, values[i].row())
		at += slotSize
	}
	return len(values)
}
