package entropy

import (
	"math"
	"math/bits"
)

// A Flag is a place in the format where a yes or a no is said again and again.
// It learns which is likelier. The zero Flag holds both equally likely.
type Flag struct {
	bias int16 // the chance of a yes in 65,536ths, less a half
	uses uint8
}

// settledUses is the count of uses from which a Flag learns at its slowest.
const settledUses = 31

// split returns the last code from low to high that means yes.
func (f *Flag) split(low, high uint32) uint32 {
	chance := uint64(int(f.bias) + 1<<15)
	return low + uint32(uint64(high-low)*chance>>16)
}

func (f *Flag) learn(yes bool) {
	if f.uses < settledUses {
		f.uses++
	}
	rate := bits.Len8(f.uses)
	if yes {
		f.bias += int16((math.MaxInt16 - int(f.bias)) >> rate)
	} else {
		f.bias -= int16((int(f.bias) - math.MinInt16) >> rate)
	}
}

type flagWriter struct {
	buf       []byte
	low, high uint32
}

func (w *flagWriter) begin() {
	*w = flagWriter{buf: w.buf[:0], high: math.MaxUint32}
}

// end adds a byte that, with zeros after it, lies from low to high.
func (w *flagWriter) end() []byte {
	if w.low > 0 {
		w.buf = append(w.buf, byte(w.low>>24)+1)
	}
	return w.buf
}

// Flag writes a yes or a no, and returns it.
func (w *Writer) Flag(f *Flag, yes bool) bool {
	c := &w.flags
	split := f.split(c.low, c.high)
	if yes {
		c.high = split
	} else {
		c.low = split + 1
	}
	f.learn(yes)
	for (c.low^c.high)>>24 == 0 {
		c.buf = append(c.buf, byte(c.low>>24))
		c.low <<= 8
		c.high = c.high<<8 | 0xff
	}
	return yes
}

type flagReader struct {
	rest            []byte
	low, high, code uint32
}

func (r *flagReader) begin(section []byte) {
	*r = flagReader{rest: section, high: math.MaxUint32}
	for range 4 {
		r.shift()
	}
}

func (r *flagReader) shift() {
	r.code <<= 8
	if len(r.rest) > 0 {
		r.code |= uint32(r.rest[0])
		r.rest = r.rest[1:]
	}
}

// Flag reads a yes or a no.
func (r *Reader) Flag(f *Flag) bool {
	c := &r.flags
	split := f.split(c.low, c.high)
	yes := c.code <= split
	if yes {
		c.high = split
	} else {
		c.low = split + 1
	}
	f.learn(yes)
	for (c.low^c.high)>>24 == 0 {
		c.low <<= 8
		c.high = c.high<<8 | 0xff
		c.shift()
	}
	return yes
}
