package columns

import (
	"encoding/binary"
	"math/bits"
)

// maxDigits is the most digits that always fit an int64.
const maxDigits = 18

// writeDecimals takes integers and decimal fractions, as their digits and the
// number of those that follow the point.
func (w *writer) writeDecimals(values []span) bool {
	w.numbers, w.scales = resize(w.numbers, len(values)), resize(w.scales, len(values))
	for i, value := range values {
		n, scale, ok := parseDecimal(value.in(w.data))
		if !ok {
			return false
		}
		w.numbers[i], w.scales[i] = n, int64(scale)
	}
	w.byte(byte(codingDecimal))
	w.writeNumbers(w.scales)
	w.writeNumbers(w.numbers)
	return true
}

// parseDecimal accepts only what putDecimal writes: no 007, -0, +1, .5 or 1e5.
func parseDecimal(p []byte) (n int64, scale int, ok bool) {
	negative := len(p) > 0 && p[0] == '-'
	if negative {
		p = p[1:]
	}
	n, whole := parseDigits(0, p)
	if whole == 0 || whole > 1 && p[0] == '0' {
		return 0, 0, false
	}
	if whole < len(p) {
		n, scale = parseDigits(n, p[whole+1:])
		if p[whole] != '.' || scale == 0 || whole+1+scale < len(p) {
			return 0, 0, false
		}
	}
	if negative {
		n = -n
	}
	return n, scale, whole+scale <= maxDigits && (n != 0 || !negative)
}

// parseDigits appends to n the digits at the front of p, and counts them.
func parseDigits(n int64, p []byte) (_ int64, count int) {
	for i, c := range p {
		if !isDigit(c) {
			return n, i
		}
		n = 10*n + int64(c-'0')
	}
	return n, len(p)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func (r *reader) readDecimals(values []span) {
	scales := r.readNumbers(&r.scales, len(values))
	numbers := r.readNumbers(&r.numbers, len(values))
	at, a := r.used, r.arena
	for i, n := range numbers {
		scale := uint64(scales[i])
		if scale >= maxDigits {
			r.fail(corrupt("a decimal has the scale %d", scales[i]))
			return
		}
		var end int
		if uint64(n) < 1e8 && scale < 8 {
			end = at + putShortDecimal(a.window(at), eightDigits(uint64(n)), uint(scale))
		} else {
			end = a.putDecimal(at, n, int(scale))
		}
		if values[i], at = spanOf(at, end), end; !r.fits(end) {
			return
		}
	}
	r.used = at
}

// putShortDecimal is putDecimal for the result of eightDigits. It returns the size.
func putShortDecimal(dst *[slack]byte, digits uint64, scale uint) int {
	size := max(8-uint(bits.TrailingZeros64(digits))/8, scale+1)
	digits |= asciiZeros
	binary.LittleEndian.PutUint64(dst[:], digits>>((64-8*size)&63))
	if scale > 0 {
		binary.LittleEndian.PutUint64(dst[(size-scale)&7:], digits>>((64-8*scale)&63)<<8|'.')
		size++
	}
	return int(size)
}

func (a *arena) putDecimal(at int, n int64, scale int) int {
	magnitude := uint64(n)
	if n < 0 {
		a[at] = '-'
		at, magnitude = at+1, -magnitude
	}
	end := a.putDigits(at, magnitude, scale+1)
	if scale == 0 {
		return end
	}
	copy(a[end-scale+1:], a[end-scale:end])
	a[end-scale] = '.'
	return end + 1
}

// putDigits writes n with at least the given number of digits.
func (a *arena) putDigits(at int, n uint64, least int) int {
	if n >= 1e8 || least > 8 {
		at = a.putDigits(at, n/1e8, max(least-8, 1))
		n, least = n%1e8, 8
	}
	digits := eightDigits(n)
	zeros := min(bits.TrailingZeros64(digits)/8, 8-least)
	binary.LittleEndian.PutUint64(a.window(at)[:], (digits|asciiZeros)>>(8*zeros))
	return at + 8 - zeros
}

const asciiZeros = 0x3030303030303030

// eightDigits spreads n, below 1e8, over the bytes of a word, with the first
// digit in the lowest. It divides all lanes at once, by multiplying.
func eightDigits(n uint64) uint64 {
	fours := uint64(uint32(n)/1e4) | uint64(uint32(n)%1e4)<<32
	hundreds := fours * 10486 >> 20 & 0x7f_0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (twos-10*tens)<<8
}
