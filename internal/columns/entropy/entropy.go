// Package entropy is the lowest layer of the columns format. It writes flags,
// single numbers and lists of numbers in few bits, and learns from batch to
// batch what they tend to be.
//
// A batch has two sections of this package's making. Flags are arithmetic
// coded, so that one which seldom changes costs almost nothing. Everything else
// goes into a stream of bits.
package entropy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
)

// A Writer writes the two sections of one batch after another. The zero Writer
// needs a call of Begin.
type Writer struct {
	flags flagWriter
	// buf has size whole bytes. The next waiting bits, fewer than 8, are in pending.
	buf     []byte
	size    int
	pending uint64
	waiting uint

	tables  Supply[encodingTable]
	builder tableBuilder
	symbols [MaxList]uint16
	sparse  sparseScratch
}

// Restart takes back the Huffman tables of all Lists, which must not be used again.
func (w *Writer) Restart() { w.tables.Reclaim() }

// Begin starts a batch.
func (w *Writer) Begin() {
	w.flags.begin()
	w.size = 0
	w.pending = 0
	w.waiting = 0
}

// End returns the batch's sections, which are valid until Begin.
func (w *Writer) End() (flags, stream []byte) {
	return w.flags.end(), w.buf[:(w.Written()+7)/8]
}

// Written returns how many bits the stream holds.
func (w *Writer) Written() int { return w.size*8 + int(w.waiting) }

// reserve makes room for n more bytes, and for a store of 8 bytes after them.
func (w *Writer) reserve(n int) {
	if missing := w.size + n + 8 - len(w.buf); missing > 0 {
		w.buf = slices.Grow(w.buf, missing)
		w.buf = w.buf[:cap(w.buf)]
	}
}

// maxShort is the most bits that one load or store of 8 bytes is sure to move.
const maxShort = 56

// put writes n bits, at most maxShort, into reserved room. v has no higher bits.
func (w *Writer) put(v uint64, n uint) {
	v = w.pending | v<<(w.waiting&7)
	n += w.waiting
	binary.LittleEndian.PutUint64(w.buf[w.size:], v)
	w.size += int(n >> 3)
	w.pending = v >> (n & 56)
	w.waiting = n & 7
}

// Bits writes the low n bits of v.
func (w *Writer) Bits(v uint64, n uint) {
	w.reserve(8)
	if n > maxShort {
		w.put(v&lowBits(32), 32)
		v >>= 32
		n -= 32
	}
	w.put(v&lowBits(n), n)
}

// Bool writes one bit.
func (w *Writer) Bool(b bool) {
	if b {
		w.Bits(1, 1)
	} else {
		w.Bits(0, 1)
	}
}

// Count writes a number that is not negative.
func (w *Writer) Count(n int) { w.unsigned(uint64(n)) }

// Int writes any number.
func (w *Writer) Int(n int64) { w.unsigned(zigzag(n)) }

// unsigned writes the bit length of u, and then u without its top bit.
func (w *Writer) unsigned(u uint64) {
	length := uint(bits.Len64(u))
	w.golomb(uint64(length), 0)
	if length > 1 {
		w.Bits(u, length-1)
	}
}

// A Reader reads the two sections of one batch after another.
//
// Its first error sticks. After that its methods return harmless values, so a
// caller need only check Err before it relies on what it has read.
type Reader struct {
	flags flagReader
	buf   []byte // the stream, and padding zeros
	at    uint   // in bits, as is end
	end   uint
	err   error

	tables Supply[decodingTable]
	code   huffmanCode
	sparse sparseScratch
}

// padding lets a number that begins within the stream be read without checks.
const padding = 32

var errCutShort = errors.New("the batch ends too early")

// Restart takes back the Huffman tables of all Lists, which must not be used again.
func (r *Reader) Restart() { r.tables.Reclaim() }

// Begin starts a batch.
func (r *Reader) Begin(flags, stream []byte) {
	r.flags.begin(flags)
	r.buf = append(r.buf[:0], stream...)
	r.buf = append(r.buf, make([]byte, padding)...)
	r.at = 0
	r.end = 8 * uint(len(stream))
	r.err = nil
}

// End checks that the stream is used up, and returns the batch's first error.
func (r *Reader) End() error {
	if r.end-r.at >= 8 {
		r.Fail("%d bytes of numbers are left over", (r.end-r.at)/8)
	}
	return r.err
}

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Fail records an error, unless there is one already.
func (r *Reader) Fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// peek returns at least maxShort of the next bits.
func (r *Reader) peek() uint64 { return bitsAt(r.buf, r.at) }

func bitsAt(buf []byte, at uint) uint64 {
	return binary.LittleEndian.Uint64(buf[at>>3:at>>3+8]) >> (at & 7)
}

func (r *Reader) skip(n uint) {
	r.at += n
	if r.at > r.end {
		r.at = r.end
		if r.err == nil {
			r.err = errCutShort
		}
	}
}

// Bits reads n bits, at most 64.
func (r *Reader) Bits(n uint) uint64 {
	if n > maxShort {
		low := r.Bits(32)
		return low | r.Bits(n-32)<<32
	}
	v := r.peek() & lowBits(n)
	r.skip(n)
	return v
}

// Bool reads one bit.
func (r *Reader) Bool() bool { return r.Bits(1) == 1 }

// Count reads a number from 0 to limit. The error for any other names what it is.
func (r *Reader) Count(what string, limit int) int {
	u := r.unsigned()
	if limit < 0 || u > uint64(limit) {
		r.Fail("%s is %d, above the limit of %d", what, u, limit)
		return 0
	}
	return int(u)
}

// Int reads any number.
func (r *Reader) Int() int64 { return unzigzag(r.unsigned()) }

func (r *Reader) unsigned() uint64 {
	length := r.golomb(0)
	switch {
	case length <= 1:
		return length
	case length > 64:
		r.Fail("a number has %d bits", length)
		return 0
	}
	return 1<<(length-1) | r.Bits(uint(length-1))
}

// lowBits returns a mask of n bits, for n below 64.
func lowBits(n uint) uint64 { return 1<<(n&63) - 1 }

func zigzag(n int64) uint64   { return uint64(n<<1 ^ n>>63) }
func unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }
