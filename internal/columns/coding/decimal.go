package coding

import (
	"bytes"
	"math"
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
	const shortestWithError = 16
	hasExponent := len(v) >= len("1e-05") && v[len(v)-4] == 'e'
	hasError := false
	if len(v) >= shortestWithError {
		run := string(v[len(v)-6 : len(v)-2])
		hasError = run == "0000" || run == "9999"
	}
	if len(v) > maxFormatted/2 || !hasExponent && !hasError || !looksDecimal(v) {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(v), 64)
	return f, err == nil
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
