package repeats

import (
	"encoding/binary"
	"math/bits"
)

const (
	minRun    = 8 // repeats of a byte
	minPrefix = 3 // bytes that are cheaper to copy than to spell
	// rawOverhead is about what symbolRaw and its length cost, in bits.
	rawOverhead = 14
)

func (w *bitWriter) writeSymbol(c context, s symbol) {
	word := codewords[c][s]
	w.write(uint64(word.bits), uint(word.width))
}

// writeValue writes a value, starting in the context c. above is the same field
// of the previous row, if there is one.
func (w *bitWriter) writeValue(c context, value, above []byte) {
	if len(value) > 0 && string(value) == string(above) {
		w.writeSymbol(c, symbolSuffix)
		return
	}
	if isInteger(value) {
		w.writeInteger(c, value, above)
		return
	}
	size := len(w.out)
	pending := w.pending
	count := w.count
	limit := w.position() + 8*len(value) + rawOverhead
	w.writeSpelled(c, value, above)
	if w.position() > limit {
		*w = bitWriter{w.out[:size], pending, count}
		w.writeSymbol(c, symbolRaw)
		w.writeNumber(len(value))
		w.writeBytes(value)
	}
}

// writeSpelled spells what lies between the ends that value shares with above.
func (w *bitWriter) writeSpelled(c context, value, above []byte) {
	from := commonPrefix(value, above)
	if from >= minPrefix {
		w.writeSymbol(c, symbolPrefix)
		w.writeNumber(from - minPrefix)
		c = codewords[c][value[from-1]].next
	} else {
		from = 0
	}
	to := len(value)
	if len(above) == len(value) {
		for to > from && value[to-1] == above[to-1] {
			to--
		}
	}
	c = w.writeText(c, value[from:to])
	if to < len(value) {
		w.writeSymbol(c, symbolSuffix)
	} else {
		w.writeSymbol(c, symbolEnd)
	}
}

// writeText writes bytes and runs, and returns the context after them.
func (w *bitWriter) writeText(c context, text []byte) context {
	for i := 0; i < len(text); i++ {
		word := codewords[c][text[i]]
		w.write(uint64(word.bits), uint(word.width))
		c = word.next
		rest := text[i:]
		if len(rest) > minRun && binary.LittleEndian.Uint64(rest) == binary.LittleEndian.Uint64(rest[1:]) {
			run := commonPrefix(rest, rest[1:])
			w.writeSymbol(c, symbolRun)
			w.writeNumber(run - minRun)
			i += run
		}
	}
	return c
}

func commonPrefix(a, b []byte) int {
	limit := min(len(a), len(b))
	n := 0
	for ; n+8 <= limit; n += 8 {
		difference := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:])
		if difference != 0 {
			return n + bits.TrailingZeros64(difference)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// isInteger guesses whether a value is a number or a time in binary format.
func isInteger(value []byte) bool {
	if len(value) != 2 && len(value) != 4 && len(value) != 8 {
		return false
	}
	return value[0] < ' ' || value[0] == 0xff
}

// writeInteger writes the difference from above, folded so that small negative
// ones are small too: the place of its highest bit, then the bits below that.
func (w *bitWriter) writeInteger(c context, value, above []byte) {
	size := len(value)
	unused := 64 - 8*size
	difference := int64(integerOf(value, size)-integerOf(above, size)) << unused >> unused
	folded := uint64(difference<<1 ^ difference>>63)
	highest := uint(bits.Len64(folded|1) - 1)
	w.writeSymbol(c, symbolInt16+symbol(size/4))
	w.write(uint64(highest), placeBits(size))
	w.writeWide(folded, max(highest, 1))
}

// integerOf reads p as a big-endian number. It is zero if p has another size.
func integerOf(p []byte, size int) uint64 {
	var n uint64
	if len(p) == size {
		for _, b := range p {
			n = n<<8 | uint64(b)
		}
	}
	return n
}

// placeBits is the width of a bit's place in an integer of so many bytes.
func placeBits(size int) uint { return uint(bits.Len(uint(8*size - 1))) }
