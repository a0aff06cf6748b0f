package coding

import "math"

// A float is the form of binary floats that are short as decimals. The number is
// as for a decimal, and the detail is how many floats further on the value lies.
type float struct {
	word  word
	scale int
}

func (f *float) parameters(h header) {
	double := f.word.size == 8
	h.boolean(&double)
	f.word.size = 4
	if double {
		f.word.size = 8
	}
	h.boolean(&f.word.littleEndian)
	h.count("a float's scale", &f.scale, maxScale)
}

func fitFloat(s *sample) coding {
	size := len(s.values[len(s.values)/2])
	if size != 4 && size != 8 || !s.isBinary() {
		return nil
	}
	for _, littleEndian := range []bool{false, true} {
		f := &float{word: word{size, littleEndian}}
		var scales scaleCounts
		short, others := 0, 0
		for _, v := range s.values {
			if len(v) == size && f.word.load(v) == 0 {
				scales[0]++
			} else if scale, ok := f.scaleOf(v); ok {
				scales[scale]++
				short++
			} else {
				others++
			}
		}
		if short > others {
			f.scale = scales.best()
			return fitNumber(s, f)
		}
	}
	return nil
}

func (f *float) scaleOf(v []byte) (int, bool) {
	if len(v) != f.word.size {
		return 0, false
	}
	return shortScale(f.value(v), f.word.size)
}

func (f *float) value(v []byte) float64 { return floatOf(f.word.load(v), f.word.size) }

func floatOf(bits uint64, size int) float64 {
	if size == 4 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func (f *float) parse(v []byte) (n, detail int64, ok bool) {
	if len(v) != f.word.size {
		return 0, 0, false
	}
	return nearDecimal(f.value(v), f.scale, f.word.size)
}

func (f *float) format(dst []byte, n, detail int64) []byte {
	return f.word.append(dst, floatBits(n, f.scale, f.word.size)+uint64(detail))
}

func (f *float) parseMany(buf []byte, values []Value, ns []int64) int {
	ns = ns[:len(values)]
	word, power := f.word, floatPowers[f.scale]
	for i, v := range values {
		bits := word.from(load(buf, v.Start()))
		scaled := floatOf(bits, word.size) * power
		n := int64(scaled + math.Copysign(0.5, scaled))
		if v.Size() != word.size || !(math.Abs(scaled) < maxExact) || bitsOf(float64(n)/power, word.size) != bits {
			return i
		}
		ns[i] = n
	}
	return len(values)
}

func (f *float) formatMany(a *Arena, values []Value, ns []int64) int {
	buf, at := a.extend(f.word.size * len(values))
	ns = ns[:len(values)]
	word, power := f.word, floatPowers[f.scale]
	for i, n := range ns {
		store(buf, at, word.to(bitsOf(float64(n)/power, word.size)))
		values[i] = NewValue(at, at+word.size, values[i].row())
		at += word.size
	}
	return len(values)
}

// maxExact bounds the integers that a float holds exactly.
const maxExact = 1 << 53

var floatPowers = func() (all [maxScale + 1]float64) {
	for scale := range all {
		all[scale] = math.Pow10(scale)
	}
	return all
}()

// floatBits returns the bits of the float of 4 or 8 bytes for a decimal.
func floatBits(n int64, scale, size int) uint64 {
	return bitsOf(float64(n)/floatPowers[scale], size)
}

func bitsOf(f float64, size int) uint64 {
	if size == 4 {
		return uint64(math.Float32bits(float32(f)))
	}
	return math.Float64bits(f)
}

// nearDecimal returns the decimal at a scale that is closest to f, and how many
// floats lie from there to f. It reports whether those are few.
func nearDecimal(f float64, scale, size int) (n, ulps int64, ok bool) {
	const maxULPs = 8
	scaled := f * floatPowers[scale]
	if !(math.Abs(scaled) < maxExact) { // NaN too
		return 0, 0, false
	}
	n = int64(scaled + math.Copysign(0.5, scaled))
	ulps = int64(bitsOf(f, size) - floatBits(n, scale, size))
	return n, ulps, -maxULPs <= ulps && ulps <= maxULPs
}

// shortScale returns the least scale at which f is a decimal with clearly fewer
// digits than a float of its size can hold.
func shortScale(f float64, size int) (int, bool) {
	limit, slack := int64(1e13), int64(4)
	if size == 4 {
		limit, slack = 2e6, 0
	}
	for scale := range maxScale + 1 {
		n, ulps, ok := nearDecimal(f, scale, size)
		if max(n, -n) >= limit {
			break
		}
		if ok && n != 0 && max(ulps, -ulps) <= slack {
			return scale, true
		}
	}
	return 0, false
}
