package repeats

import (
	"encoding/binary"
	"math/bits"
)

// A number n is written as n+4 in binary, after as many zeros as that has bits
// beyond three: the exponential Golomb code of order 2.
const (
	numberBias    = 4
	minNumberBits = 3
	maxNumberBits = 24
)

// A bitWriter appends bits to a slice, the most significant first.
type bitWriter struct {
	out     []byte
	pending uint64 // its lowest count bits are not in out yet
	count   uint   // below 32
}

// write takes up to 32 bits. The value must fit in them.
func (w *bitWriter) write(value uint64, width uint) {
	w.pending = w.pending<<(width&63) | value
	w.count += width
	if w.count >= 32 {
		w.count -= 32
		w.out = binary.BigEndian.AppendUint32(w.out, uint32(w.pending>>(w.count&63)))
	}
}

// writeWide takes the lowest bits of value, up to 64 of them.
func (w *bitWriter) writeWide(value uint64, width uint) {
	if width > 32 {
		w.write(value>>32&(1<<(width-32)-1), width-32)
		width = 32
	}
	w.write(value&(1<<width-1), width)
}

func (w *bitWriter) writeFlag(set bool) {
	if set {
		w.write(1, 1)
	} else {
		w.write(0, 1)
	}
}

// writeChoice writes n zeros, and a one unless n is the last choice.
func (w *bitWriter) writeChoice(n int) {
	if n == lastChoice {
		w.write(0, uint(n))
	} else {
		w.write(1, uint(n+1))
	}
}

func (w *bitWriter) writeOp(op int) { w.write(1, uint(op+1)) }

func (w *bitWriter) writeNumber(n int) {
	biased := uint64(n + numberBias)
	w.writeWide(biased, uint(2*bits.Len64(biased)-minNumberBits))
}

func (w *bitWriter) writeBytes(p []byte) {
	for ; len(p) >= 4; p = p[4:] {
		w.write(uint64(binary.BigEndian.Uint32(p)), 32)
	}
	for _, b := range p {
		w.write(uint64(b), 8)
	}
}

// writeAligned fills the current byte with zeros, and writes p after it.
func (w *bitWriter) writeAligned(p []byte) { *w = bitWriter{out: append(w.finish(), p...)} }

// A mark is a place that a bitWriter can go back to.
type mark struct {
	size    int
	pending uint64
	count   uint
}

func (w *bitWriter) mark() mark { return mark{len(w.out), w.pending, w.count} }

func (w *bitWriter) rewind(m mark) { *w = bitWriter{w.out[:m.size], m.pending, m.count} }

// since counts the bits after a mark.
func (w *bitWriter) since(m mark) int { return w.position() - 8*m.size - int(m.count) }

// position counts the bits so far, those that out began with included.
func (w *bitWriter) position() int { return 8*len(w.out) + int(w.count) }

// finish fills the last byte with zeros, and returns the slice.
func (w *bitWriter) finish() []byte {
	size := len(w.out) + int(w.count+7)/8
	return binary.BigEndian.AppendUint32(w.out, uint32(w.pending<<(32-w.count)))[:size]
}

// A bitReader reads what a bitWriter wrote. Past the end it reads zeros, so
// that its user may check for that once, with overrun, after several reads.
type bitReader struct {
	in       []byte
	position uint
}

// windowBits is how many bits of a window are sure to be valid.
const windowBits = 57

// window returns the next bits at the top of a word, without consuming them.
func (r *bitReader) window() uint64 {
	at := r.position / 8
	if at+8 <= uint(len(r.in)) {
		return binary.BigEndian.Uint64(r.in[at:]) << (r.position % 8)
	}
	var word uint64
	for shift := uint(56); at < uint(len(r.in)); shift -= 8 {
		word |= uint64(r.in[at]) << (shift & 63)
		at++
	}
	return word << (r.position % 8)
}

// read returns up to windowBits bits.
func (r *bitReader) read(width uint) uint64 {
	value := r.window() >> (64 - width)
	r.position += width
	return value
}

func (r *bitReader) readWide(width uint) uint64 {
	if width <= windowBits {
		return r.read(width)
	}
	high := r.read(width - 32)
	return high<<32 | r.read(32)
}

func (r *bitReader) readFlag() bool { return r.read(1) == 1 }

func (r *bitReader) readChoice(last int) int {
	n := min(bits.LeadingZeros64(r.window()), last)
	r.position += uint(min(n+1, last))
	return n
}

func (r *bitReader) readNumber() (int, error) {
	zeros := uint(bits.LeadingZeros64(r.window()))
	if zeros+minNumberBits > maxNumberBits {
		return 0, corrupt("a number has more than %d bits", maxNumberBits)
	}
	return int(r.read(2*zeros+minNumberBits)) - numberBias, nil
}

func (r *bitReader) readBytes(p []byte) {
	for ; len(p) >= 4; p = p[4:] {
		binary.BigEndian.PutUint32(p, uint32(r.read(32)))
	}
	for i := range p {
		p[i] = byte(r.read(8))
	}
}

// readAligned passes over the rest of the current byte, and returns the next n.
func (r *bitReader) readAligned(n int) ([]byte, error) {
	start := int(r.position+7) / 8
	if start+n > len(r.in) {
		return nil, errShort
	}
	r.position = 8 * uint(start+n)
	return r.in[start : start+n], nil
}

// left counts the unread bits. It is negative after an overrun.
func (r *bitReader) left() int { return 8*len(r.in) - int(r.position) }

func (r *bitReader) overrun() bool { return r.left() < 0 }
