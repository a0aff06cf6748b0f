package coding

import (
	"math/bits"
	"strconv"
)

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
