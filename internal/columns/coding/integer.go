package coding

import (
	"encoding/binary"
	"math/bits"
)

// A word is the layout of a binary number of 1 to 8 bytes.
type word struct {
	size         int
	littleEndian bool
}

// from returns the number whose bytes are the lowest of eight, the first lowest.
func (w word) from(eight uint64) uint64 {
	if w.littleEndian {
		return eight << w.spare() >> w.spare()
	}
	return bits.ReverseBytes64(eight) >> w.spare()
}

// to is the reverse of from.
func (w word) to(u uint64) uint64 {
	if w.littleEndian {
		return u
	}
	return bits.ReverseBytes64(u << w.spare())
}

func (w word) load(v []byte) uint64 {
	var room [8]byte
	copy(room[:], v)
	return w.from(binary.LittleEndian.Uint64(room[:]))
}

func (w word) append(dst []byte, u uint64) []byte {
	return binary.LittleEndian.AppendUint64(dst, w.to(u))[:len(dst)+w.size]
}

// spare returns how many of 64 bits the word leaves unused.
func (w word) spare() uint { return uint(64-8*w.size) & 63 }

// An integer is the form of any binary value of 1 to 8 bytes: integers, booleans,
// dates, times, and floats that are not short as decimals.
type integer struct {
	word word
	// signLast moves the top bit to the bottom, which brings floats of both signs
	// close together.
	signLast bool
}

func (f *integer) parameters(h header) {
	extra := f.word.size - 1
	h.count("an integer's size less one", &extra, 7)
	f.word.size = extra + 1
	h.boolean(&f.word.littleEndian)
	h.boolean(&f.signLast)
}

func fitInteger(s *sample) coding {
	size := len(s.values[len(s.values)/2])
	sized := func(v []byte) bool { return len(v) == size }
	if size == 0 || size > 8 || !s.isBinary() || 8*s.count(sized) < 7*len(s.values) {
		return nil
	}
	best := integer{word: word{size: size}}
	bestSpread := best.spread(s)
	for _, other := range []integer{{word{size, true}, false}, {word{size, false}, true}, {word{size, true}, true}} {
		if spread := other.spread(s); spread < bestSpread-len(s.values) {
			best = other
			bestSpread = spread
		}
	}
	return &number{form: &best}
}

// spread returns the bits in the differences from each value to the next.
func (f *integer) spread(s *sample) int {
	total := 0
	last, _, _ := f.parse(s.values[0])
	for _, v := range s.values {
		n, _, _ := f.parse(v)
		total += bits.Len64(uint64(max(n-last, last-n)))
		last = n
	}
	return total
}

func (f *integer) parse(v []byte) (n, detail int64, ok bool) {
	if len(v) != f.word.size {
		return 0, 0, false
	}
	return f.number(f.word.load(v)), 0, true
}

func (f *integer) format(dst []byte, n, _ int64) []byte { return f.word.append(dst, f.bits(n)) }

func (f *integer) number(u uint64) int64 {
	spare := f.word.spare()
	u <<= spare
	if f.signLast {
		return int64(u<<1>>spare | u>>63)
	}
	return int64(u) >> spare
}

func (f *integer) bits(n int64) uint64 {
	u := uint64(n)
	if f.signLast {
		spare := f.word.spare()
		return (u<<spare>>1 | u<<63) >> spare
	}
	return u
}

func (f *integer) parseMany(buf []byte, values []Value, ns []int64) int {
	ns = ns[:len(values)]
	word := f.word
	for i, v := range values {
		if v.Size() != word.size {
			return i
		}
		ns[i] = f.number(word.from(load(buf, v.Start())))
	}
	return len(values)
}

func (f *integer) formatMany(a *Arena, values []Value, ns []int64) int {
	buf, at := a.extend(f.word.size * len(values))
	ns = ns[:len(values)]
	word := f.word
	for i, n := range ns {
		store(buf, at, word.to(f.bits(n)))
		values[i] = NewValue(at, at+word.size, values[i].row())
		at += word.size
	}
	return len(values)
}
