package coding

import (
	"bytes"
	"encoding/binary"
)

// A numeric is the form of PostgreSQL's binary numeric. The number is as for a
// decimal. The detail is by how much the value's display scale is below the scale.
type numeric struct{ scale int }

const (
	numericHeader   = 8 // count of digits, weight, sign and display scale
	numericNegative = 0x4000
	numericBase     = 10000
	maxNumericScale = 12
)

func (f *numeric) parameters(h header) { h.count("a numeric's scale", &f.scale, maxNumericScale) }

func looksNumeric(v []byte) bool {
	return len(v) >= numericHeader && len(v) == numericHeader+2*int(binary.BigEndian.Uint16(v)) &&
		binary.BigEndian.Uint16(v[4:])&^numericNegative == 0 && binary.BigEndian.Uint16(v[6:]) <= maxNumericScale
}

func fitNumeric(s *sample) coding {
	// Zero is 8 bytes long, and is spelled like a small integer.
	nonzero := func(v []byte) bool { return len(v) > numericHeader && looksNumeric(v) }
	if !s.most(looksNumeric) || s.count(nonzero) == 0 {
		return nil
	}
	var scales scaleCounts
	for _, v := range s.values {
		if looksNumeric(v) {
			scales[v[7]]++
		}
	}
	return fitNumber(s, &numeric{scale: scales.best()})
}

// fractionDigits returns how many digits of base 10,000 hold the fraction, and
// the power of ten by which they exceed the scale.
func (f *numeric) fractionDigits() (digits int, excess int64) {
	digits = (f.scale + 3) / 4
	return digits, powersOfTen[4*digits-f.scale]
}

func (f *numeric) parse(v []byte) (n, detail int64, ok bool) {
	if !looksNumeric(v) {
		return 0, 0, false
	}
	fraction, excess := f.fractionDigits()
	places := int(int16(binary.BigEndian.Uint16(v[2:]))) + 1 + fraction
	if places > 5 {
		return 0, 0, false
	}
	digits := v[numericHeader:]
	for range places {
		n *= numericBase
		if len(digits) > 0 {
			n += int64(binary.BigEndian.Uint16(digits))
			digits = digits[2:]
		}
	}
	n /= excess
	if v[4] != 0 {
		n = -n
	}
	detail = int64(f.scale) - int64(v[7])
	var room [maxFormatted]byte
	return n, detail, bytes.Equal(f.format(room[:0], n, detail), v)
}

func (f *numeric) format(dst []byte, n, detail int64) []byte {
	fraction, excess := f.fractionDigits()
	var sign, weight uint16
	if n < 0 {
		sign = numericNegative
		n = -n
	}
	var digits [5]uint16 // the last first
	count, zeros := 0, 0
	for u := uint64(n) * uint64(excess); u > 0; u /= numericBase {
		digits[count] = uint16(u % numericBase)
		if digits[count] == 0 && zeros == count {
			zeros++
		}
		count++
	}
	if count > 0 {
		weight = uint16(count - 1 - fraction)
	}
	for _, field := range [...]uint16{uint16(count - zeros), weight, sign, uint16(int64(f.scale) - detail)} {
		dst = binary.BigEndian.AppendUint16(dst, field)
	}
	for i := count - 1; i >= zeros; i-- {
		dst = binary.BigEndian.AppendUint16(dst, digits[i])
	}
	return dst
}
