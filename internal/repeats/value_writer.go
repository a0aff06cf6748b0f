package repeats

import (
	"encoding/binary"
	"math/bits"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/pool"
)

const (
	minRun    = 8 // repeats of a byte
	minPrefix = 3 // bytes that are cheaper to copy than to spell
	// rawOverhead is about what symbolRaw and its length cost, in bits.
	rawOverhead = 14

	// minPacked is the size from which a value is compressed by itself. A shorter
	// one would gain little, and keeps a size that shows no repeats within it.
	minPacked = 256
	// packedOverhead is about what a packed value costs beyond its bytes, in bits.
	packedOverhead = 56
	// maxSpelled is the size beyond which the fixed code seldom beats packing.
	maxSpelled = 4 << 10
)

// A valueWriter writes values.
type valueWriter struct {
	bitWriter
	effort        columns.Effort
	fixedCodeOnly bool
}

func (w *valueWriter) writeSymbol(c context, s symbol) {
	word := codewords[c][s]
	w.write(uint64(word.bits), uint(word.width))
}

// writeValue writes one value, starting in the context c. above is the same field
// of the previous row, if there is one.
func (w *valueWriter) writeValue(c context, value, above []byte) {
	if len(value) < minPacked || w.fixedCodeOnly || string(value) == string(above) {
		w.writeFixed(c, value, above)
		return
	}
	packed := w.pack(value)
	defer packed.Release()
	if len(value) <= maxSpelled || len(above) > 0 {
		start := w.mark()
		w.writeFixed(c, value, above)
		if w.since(start) <= 8*len(packed.B)+packedOverhead {
			return
		}
		w.rewind(start)
	}
	w.writeSymbol(w.writePacked(c, len(value), packed.B), symbolEnd)
}

// writeLiterals writes a stretch of text that may hold several values. Only the
// given long ones, which lie within it, may be packed.
func (w *valueWriter) writeLiterals(text []byte, stretch span, long []span) {
	if len(long) == 0 || w.fixedCodeOnly {
		w.writeFixed(atValue, text[stretch.start:stretch.end], nil)
		return
	}
	c := atValue
	for _, literal := range long {
		c = w.writeText(c, text[stretch.start:literal.start])
		c = w.writeLong(c, text[literal.start:literal.end])
		stretch.start = literal.end
	}
	w.writeSymbol(w.writeText(c, text[stretch.start:stretch.end]), symbolEnd)
}

// writeLong writes a part of a value, and returns the context after it.
func (w *valueWriter) writeLong(c context, text []byte) context {
	packed := w.pack(text)
	defer packed.Release()
	if len(text) <= maxSpelled {
		start := w.mark()
		after := w.writeText(c, text)
		if w.since(start) <= 8*len(packed.B)+packedOverhead {
			return after
		}
		w.rewind(start)
	}
	return w.writePacked(c, len(text), packed.B)
}

func (w *valueWriter) pack(value []byte) (packed pool.Buffer) {
	const leastBorrowed = 4 << 10 // a smaller Buffer would allocate
	packed.Grow(max(len(value)+1, leastBorrowed))
	// The result is mostly in place already, but may have outgrown the Buffer on the way.
	packed.B = append(packed.B, columns.AppendValue(packed.B, value, w.effort)...)
	return packed
}

func (w *valueWriter) writePacked(c context, size int, packed []byte) context {
	w.writeSymbol(c, symbolPacked)
	w.writeNumber(size - minPacked)
	w.writeNumber(len(packed))
	w.writeAligned(packed)
	return afterDigit // where the end of a value is cheapest
}

// writeFixed is writeValue in the fixed code, which finds no repeats within a value.
func (w *valueWriter) writeFixed(c context, value, above []byte) {
	if len(value) > 0 && string(value) == string(above) {
		w.writeSymbol(c, symbolSuffix)
		return
	}
	if isInteger(value) {
		w.writeInteger(c, value, above)
		return
	}
	start := w.mark()
	w.writeSpelled(c, value, above)
	if w.since(start) > 8*len(value)+rawOverhead {
		w.rewind(start)
		w.writeSymbol(c, symbolRaw)
		w.writeNumber(len(value))
		w.writeBytes(value)
	}
}

// writeSpelled spells what lies between the ends that value shares with above.
func (w *valueWriter) writeSpelled(c context, value, above []byte) {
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
func (w *valueWriter) writeText(c context, text []byte) context {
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
func (w *valueWriter) writeInteger(c context, value, above []byte) {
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

// AppendFixed appends any bytes in the fixed code, which finds no repeats but runs of one byte.
func AppendFixed(dst, p []byte) []byte {
	w := valueWriter{bitWriter: bitWriter{out: dst}}
	w.writeFixed(atValue, p, nil)
	return w.finish()
}
