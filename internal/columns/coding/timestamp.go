package coding

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"time"
)

// A timestamp is the form of ISO dates, with or without a time of day. The number
// counts days, or else units of the time's last digit, from the start of 2000.
type timestamp struct {
	// separator is 0 for a date, or 1 or 2 for the space or the T before a time.
	separator int
	// scale and trimmed are as for a decimal, and apply to the seconds.
	scale   int
	trimmed bool
	// zone is whatever follows.
	zone string

	// The last date is kept, since most values share it with their neighbours.
	date [dateSize]byte
	day  int64
}

const (
	dateSize     = len("2000-01-01")
	dateTimeSize = len("2000-01-01 00:00:00")
	separators   = "\x00 T"
	maxTimeScale = 6
	utc          = "+00"
	maxZone      = 16
	daySeconds   = 24 * 60 * 60
	epoch        = 946684800 // the start of 2000 in Unix time
	daysToEpoch  = 876522    // from -0400-03-01
	firstDay     = -730485   // 0000-01-01
	lastDay      = 2921939   // 9999-12-31
)

func (t *timestamp) parameters(h header) {
	h.count("a timestamp's separator", &t.separator, len(separators)-1)
	if t.separator > 0 {
		h.count("a timestamp's scale", &t.scale, maxTimeScale)
		h.boolean(&t.trimmed)
	}
	isUTC := t.zone == utc
	h.boolean(&isUTC)
	if isUTC {
		t.zone = utc
	} else {
		h.text(&t.zone)
	}
}

func looksDate(v []byte) bool {
	return len(v) >= dateSize && v[4] == '-' && v[7] == '-' && countDigits(v) == 4
}

func fitTimestamp(s *sample) coding {
	if !s.mostlyNumbers(looksDate) {
		return nil
	}
	t := new(timestamp)
	longest, shortest := 0, maxTimeScale
	zeroEnds := false
	for _, v := range s.values {
		if !looksDate(v) {
			continue
		}
		rest := v[dateSize:]
		t.separator = 0
		if len(v) >= dateTimeSize && v[13] == ':' {
			t.separator = max(bytes.IndexByte([]byte(separators), v[dateSize]), 0)
			rest = v[dateTimeSize:]
		}
		scale := 0
		if len(rest) > 1 && rest[0] == '.' {
			scale = countDigits(rest[1:])
			zeroEnds = zeroEnds || rest[scale] == '0'
			rest = rest[1+scale:]
		}
		longest, shortest = max(longest, scale), min(shortest, scale)
		t.zone = string(rest[:min(len(rest), maxZone)])
	}
	if t.separator > 0 {
		t.scale = min(longest, maxTimeScale)
		t.trimmed = t.scale > 0 && (shortest < longest || !zeroEnds)
	}
	return fitNumber(s, t)
}

func (t *timestamp) parse(v []byte) (n, detail int64, ok bool) {
	end := len(v) - len(t.zone)
	if end < dateSize || string(v[end:]) != t.zone || !t.parseDate((*[dateSize]byte)(v)) {
		return 0, 0, false
	}
	if t.separator == 0 {
		return t.day, 0, end == dateSize
	}
	if end < dateTimeSize || v[dateSize] != separators[t.separator] {
		return 0, 0, false
	}
	clock := load(v, dateSize+1)
	seconds := clockSeconds(clock)
	ok = seconds < daySeconds && formatClock(seconds) == clock
	fraction, fractionOK := t.parseFraction(v[dateTimeSize:end])
	return (t.day*daySeconds+seconds)*powersOfTen[t.scale] + fraction, 0, ok && fractionOK
}

// parseDate makes a date the last one, and reports whether it is valid.
func (t *timestamp) parseDate(date *[dateSize]byte) bool {
	return *date == t.date && date[0] != 0 || t.parseNewDate(date)
}

func (t *timestamp) parseNewDate(date *[dateSize]byte) bool {
	pair := func(at int) int64 { return int64(date[at]&15*10 + date[at+1]&15) }
	// Years count from March of -400, so that none is negative and leap days come last.
	year, month := 100*pair(0)+pair(2)+400, pair(5)-3
	if month < 0 {
		year--
		month += 12
	}
	t.setDay(365*year + year/4 - year/100 + year/400 + (153*month+2)/5 + pair(8) - 1 - daysToEpoch)
	return *date == t.date
}

func (t *timestamp) setDay(day int64) {
	t.day = min(max(day, firstDay), lastDay)
	year, month, dayOfMonth := time.Unix(epoch+t.day*daySeconds, 0).UTC().Date()
	digits := eightDigits(uint64(year*10000+int(month)*100+dayOfMonth)) + asciiZeros
	binary.LittleEndian.PutUint64(t.date[:], digits&0xffffffff|'-'<<32|digits>>32&0xffff<<40|'-'<<56)
	binary.LittleEndian.PutUint16(t.date[8:], uint16(digits>>48))
}

// clockSeconds returns the seconds for the bytes of HH:MM:SS, the first lowest.
func clockSeconds(clock uint64) int64 {
	digits := clock & 0x0f0f_000f_0f00_0f0f
	fields := digits*10 + digits>>8
	return int64(fields&0xff*3600 + fields>>24&0xff*60 + fields>>48&0xff)
}

func formatClock(seconds int64) uint64 {
	s := uint32(seconds)
	fields := uint64(s/3600) | uint64(s/60%60)<<24 | uint64(s%60)<<48
	tens := fields * 103 >> 10 & 0x000f_0000_0f00_000f
	const midnight = 0x3030_3a30_303a_3030
	return midnight + tens + (fields-10*tens)<<8
}

func (t *timestamp) parseFraction(v []byte) (n int64, ok bool) {
	if len(v) == 0 {
		return 0, t.scale == 0 || t.trimmed
	}
	digits := v[1:]
	missing := t.scale - len(digits)
	if v[0] != '.' || len(digits) == 0 || missing < 0 || countDigits(digits) < len(digits) {
		return 0, false
	}
	for _, b := range digits {
		n = 10*n + int64(b-'0')
	}
	if t.trimmed {
		return n * powersOfTen[missing], v[len(v)-1] != '0'
	}
	return n, missing == 0
}

func (t *timestamp) format(dst []byte, n, _ int64) []byte {
	day, seconds, fraction := n, int64(0), int64(0)
	if t.scale > 0 {
		n, fraction = floorDivide(n, powersOfTen[t.scale])
	}
	if t.separator > 0 {
		day, seconds = floorDivide(n, daySeconds)
	}
	if day != t.day || t.date[0] == 0 {
		t.setDay(day)
	}
	dst = binary.LittleEndian.AppendUint64(dst, binary.LittleEndian.Uint64(t.date[:]))
	dst = append(dst, t.date[8], t.date[9])
	if t.separator > 0 {
		dst = binary.LittleEndian.AppendUint64(append(dst, separators[t.separator]), formatClock(seconds))
	}
	if t.scale > 0 {
		digits := eightDigits(uint64(fraction))
		places := t.scale
		if t.trimmed {
			places = max(places-bits.LeadingZeros64(digits)/8, 0)
		}
		end := len(dst) + places + min(places, 1)
		dst = binary.LittleEndian.AppendUint64(dst, (digits+asciiZeros)>>(8*(7-t.scale))&^0xff|'.')[:end]
	}
	return append(dst, t.zone...)
}

func floorDivide(n, divisor int64) (quotient, remainder int64) {
	quotient, remainder = n/divisor, n%divisor
	if remainder < 0 {
		return quotient - 1, remainder + divisor
	}
	return quotient, remainder
}

// isPlain reports whether the values have whole seconds, and so all one size.
func (t *timestamp) isPlain() bool { return t.separator > 0 && t.scale == 0 && len(t.zone) <= 8 }

func (t *timestamp) zoneWord() uint64 {
	var room [8]byte
	copy(room[:], t.zone)
	return load(room[:], 0)
}

func (t *timestamp) parseMany(buf []byte, values []Value, ns []int64) int {
	if !t.isPlain() {
		return 0
	}
	zone := t.zoneWord()
	for i, v := range values {
		if v.Size() != dateTimeSize+len(t.zone) {
			return i
		}
		p := (*[dateTimeSize + 8]byte)(buf[v.Start() : v.Start()+dateTimeSize+8])
		clock := load(p[:], dateSize+1)
		seconds := clockSeconds(clock)
		if seconds >= daySeconds || formatClock(seconds) != clock || p[dateSize] != separators[t.separator] {
			return i
		}
		if load(p[:], dateTimeSize)&lowBytes[len(t.zone)] != zone || !t.parseDate((*[dateSize]byte)(p[:])) {
			return i
		}
		ns[i] = t.day*daySeconds + seconds
	}
	return len(values)
}

func (t *timestamp) formatMany(a *Arena, values []Value, ns []int64) int {
	if !t.isPlain() {
		return 0
	}
	size, zone := dateTimeSize+len(t.zone), t.zoneWord()
	buf, at := a.extend(size * len(values))
	for i, n := range ns[:len(values)] {
		seconds := n - t.day*daySeconds
		if uint64(seconds) >= daySeconds || t.date[0] == 0 {
			var day int64
			day, seconds = floorDivide(n, daySeconds)
			t.setDay(day)
		}
		p := (*[dateTimeSize + 8]byte)(buf[at : at+dateTimeSize+8])
		*(*[dateSize]byte)(p[:]) = t.date
		p[dateSize] = separators[t.separator]
		store(p[:], dateSize+1, formatClock(seconds))
		store(p[:], dateTimeSize, zone)
		values[i] = NewValue(at, at+size, values[i].row())
		at += size
	}
	return len(values)
}
