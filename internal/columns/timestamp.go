package columns

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// A timestamp is counted in microseconds from the year 0, in a calendar whose
// months all have 31 days. That needs no rules, and keeps near times near.
const (
	second  = 1_000_000
	day     = 24 * 60 * 60 * second
	maxTime = 10000 * 12 * 31 * day

	dateSize  = len("2006-01-02")
	clockSize = len("15:04:05")
	dateOnly  = 0 // in place of the byte between the two
)

// writeTimestamps takes ISO dates or timestamps that all have the same suffix,
// such as a time zone.
func (w *writer) writeTimestamps(values []span) bool {
	first, separator := values[0].in(w.data), byte(dateOnly)
	if len(first) > dateSize+clockSize {
		separator = first[dateSize]
	}
	_, suffix, _ := parseTimestamp(first, separator)
	w.numbers = resize(w.numbers, len(values))
	for i, value := range values {
		t, rest, ok := parseTimestamp(value.in(w.data), separator)
		if !ok || len(rest) != len(suffix) || len(rest) > 0 && !bytes.Equal(rest, suffix) {
			return false
		}
		w.numbers[i] = t
	}
	w.head = append(w.head, byte(codingTimestamp), separator)
	w.string(suffix)
	w.writeNumbers(w.numbers)
	return true
}

func parseTimestamp(p []byte, separator byte) (t int64, rest []byte, ok bool) {
	if len(p) < dateSize {
		return 0, nil, false
	}
	century := 10*int64(p[0]-'0') + int64(p[1]-'0')
	year, month, date, ok := parseTriple(p[2:], '-')
	if !ok || !isDigit(p[0]) || !isDigit(p[1]) || month < 1 || month > 12 || date < 1 || date > 31 {
		return 0, nil, false
	}
	if t = (((100*century+year)*12+month-1)*31 + date - 1) * day; separator == dateOnly {
		return t, p[dateSize:], true
	}
	if len(p) <= dateSize+clockSize || p[dateSize] != separator {
		return 0, nil, false
	}
	h, m, s, ok := parseTriple(p[dateSize+1:], ':')
	micros, rest := parseFraction(p[dateSize+1+clockSize:])
	return t + ((h*60+m)*60+s)*second + micros, rest, ok && h < 24 && m < 60 && s < 60
}

// parseFraction takes up to six digits after a point, if the last is not zero.
func parseFraction(p []byte) (micros int64, rest []byte) {
	if len(p) == 0 || p[0] != '.' {
		return 0, p
	}
	micros, n := parseDigits(0, p[1:])
	if n == 0 || n > 6 || p[n] == '0' {
		return 0, p
	}
	for range 6 - n {
		micros *= 10
	}
	return micros, p[1+n:]
}

// tripleZero is "00-00-00", with any separator, as a little-endian word.
func tripleZero(separator byte) uint64 {
	return 0x3030_00_3030_00_3030 | uint64(separator)*0x01_0000_01_0000
}

// parseTriple reads three numbers of two digits, as in 15:04:05.
func parseTriple(p []byte, separator byte) (a, b, c int64, ok bool) {
	digits := binary.LittleEndian.Uint64(p) ^ tripleZero(separator)
	ok = (digits|(digits+0x0606_00_0606_00_0606))&0xf0f0_ff_f0f0_ff_f0f0 == 0
	pairs := digits*10 + digits>>8
	return int64(byte(pairs)), int64(byte(pairs >> 24)), int64(byte(pairs >> 48)), ok
}

func triple(a, b, c uint32, separator byte) uint64 {
	pairs := uint64(a) | uint64(b)<<24 | uint64(c)<<48
	tens := pairs * 103 >> 10 & 0x0f_00000f_00000f
	return tripleZero(separator) | tens | (pairs-10*tens)<<8
}

func (r *reader) readTimestamps(values []span) {
	separator, suffix := r.byte(), r.string()
	at := r.used
	for i, t := range r.readNumbers(&r.numbers, len(values)) {
		if uint64(t) >= maxTime {
			r.fail(corrupt("a timestamp is out of range"))
			return
		}
		end := at + putTimestamp(r.arena.window(at), uint64(t), separator)
		if !r.fits(end + len(suffix)) {
			return
		}
		if len(suffix) > 0 {
			end += copy(r.arena[end:], suffix)
		}
		values[i], at = spanOf(at, end), end
	}
	r.used = at
}

func putTimestamp(dst *[slack]byte, t uint64, separator byte) (size int) {
	days, seconds, micros := uint32(t/day), uint32(t%day/second), t%second
	year := days / (12 * 31)
	dst[0], dst[1] = byte('0'+year/1000), byte('0'+year/100%10)
	binary.LittleEndian.PutUint64(dst[2:], triple(year%100, days/31%12+1, days%31+1, '-'))
	if separator == dateOnly {
		return dateSize
	}
	dst[dateSize] = separator
	binary.LittleEndian.PutUint64(dst[dateSize+1:], triple(seconds/3600, seconds/60%60, seconds%60, ':'))
	if size = dateSize + 1 + clockSize; micros == 0 {
		return size
	}
	digits := eightDigits(micros) >> 16
	dst[size] = '.'
	binary.LittleEndian.PutUint64(dst[size+1:], digits|asciiZeros)
	return size + 1 + (bits.Len64(digits)+7)/8
}
