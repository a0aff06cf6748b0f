package coding

import (
	"bytes"
	"encoding/binary"
)

// hexadecimal turns hex digits into a column of the bytes that they spell.
type hexadecimal struct {
	upperCase bool
	// isUUID asks for 16 bytes, with hyphens after 4, 6, 8 and 10 of them.
	isUUID bool
	bytes  column
}

const uuidSize = 36

// uuidGroups are the offsets of a UUID's groups of digits, and of a sixth after it.
var uuidGroups = [...]int{0, 9, 14, 19, 24, uuidSize + 1}

// A hexAlphabet spells and reads the digits of one letter case.
type hexAlphabet struct {
	pairs  [256]uint16 // the two digits of a byte, the first lowest
	values [256]byte   // notHex for a byte that is no digit
}

const notHex = 0xff

func newHexAlphabet(digits string) *hexAlphabet {
	var a hexAlphabet
	for b := range 256 {
		a.pairs[b] = uint16(digits[b>>4]) | uint16(digits[b&15])<<8
		a.values[b] = byte(bytes.IndexByte([]byte(digits), byte(b)))
	}
	return &a
}

var lowerHex, upperHex = newHexAlphabet("0123456789abcdef"), newHexAlphabet("0123456789ABCDEF")

// parse sets dst from twice as many digits, and reports whether they are all valid.
func (a *hexAlphabet) parse(dst, digits []byte) bool {
	var all byte
	digits = digits[:2*len(dst)]
	for i := range dst {
		high, low := a.values[digits[2*i]], a.values[digits[2*i+1]]
		dst[i] = high<<4 | low
		all |= high | low
	}
	return all != notHex
}

func (a *hexAlphabet) format(digits, src []byte) {
	for ; len(src) >= 4 && len(digits) >= 8; src, digits = src[4:], digits[8:] {
		low := uint64(a.pairs[src[0]]) | uint64(a.pairs[src[1]])<<16
		high := uint64(a.pairs[src[2]]) | uint64(a.pairs[src[3]])<<16
		binary.LittleEndian.PutUint64(digits, low|high<<32)
	}
	for i, b := range src {
		binary.LittleEndian.PutUint16(digits[2*i:], a.pairs[b])
	}
}

func (c *hexadecimal) parameters(h header) {
	h.boolean(&c.upperCase)
	h.boolean(&c.isUUID)
}

func (c *hexadecimal) alphabet() *hexAlphabet {
	if c.upperCase {
		return upperHex
	}
	return lowerHex
}

func fitHex(s *sample) coding {
	const shortest, enough = 8, 64
	for _, isUUID := range []bool{true, false} {
		for _, upperCase := range []bool{false, true} {
			c := hexadecimal{upperCase: upperCase, isUUID: isUUID}
			fits := func(v []byte) bool {
				var room [enough / 2]byte
				_, ok := c.parse(room[:], v[:min(len(v), enough)])
				return ok && len(v) >= shortest
			}
			if s.most(fits) {
				return &hexadecimal{upperCase: upperCase, isUUID: isUUID}
			}
		}
	}
	return nil
}

// parse puts the bytes that v spells in dst, and returns their count.
func (c *hexadecimal) parse(dst, v []byte) (int, bool) {
	if !c.isUUID {
		return len(v) / 2, len(v)%2 == 0 && c.alphabet().parse(dst[:len(v)/2], v)
	}
	if len(v) != uuidSize {
		return 0, false
	}
	size := 0
	for i, start := range uuidGroups[:len(uuidGroups)-1] {
		n := (uuidGroups[i+1] - 1 - start) / 2
		if start > 0 && v[start-1] != '-' || !c.alphabet().parse(dst[size:size+n], v[start:]) {
			return 0, false
		}
		size += n
	}
	return size, true
}

func (c *hexadecimal) findExceptions(w *Writer, values []Value, exceptions []int64) []int64 {
	parsed := w.Values.Take(len(values))[:0]
	buf, at := w.extend(totalSize(values) / 2)
	for i, v := range values {
		size, ok := c.parse(buf[at:], w.Bytes(v))
		if !ok {
			exceptions = append(exceptions, int64(i))
			continue
		}
		parsed = append(parsed, NewValue(at, at+size, v.row()))
		at += size
	}
	w.parts.values = parsed
	return exceptions
}

func (c *hexadecimal) encode(w *Writer, _ []Value, at place) {
	c.bytes.encode(w, w.parts.values, at.whole())
}

func (c *hexadecimal) decode(r *Reader, values []Value, at place) {
	c.bytes.decode(r, values, at.whole())
	size := 2 * totalSize(values)
	if c.isUUID {
		size = uuidSize * len(values)
		if values[0].Size() != 16 || !haveOneSize(values) {
			r.Fail("a UUID does not have 16 bytes")
		}
	}
	buf, start, ok := r.makeRoom(size)
	if !ok {
		return
	}
	for i, v := range values {
		end := start + c.format(buf[start:], r.Bytes(v))
		values[i] = NewValue(start, end, v.row())
		start = end
	}
}

// format spells src in dst, which has a byte to spare, and returns the size.
func (c *hexadecimal) format(dst, src []byte) int {
	if !c.isUUID {
		c.alphabet().format(dst, src)
		return 2 * len(src)
	}
	for i, start := range uuidGroups[:len(uuidGroups)-1] {
		end := uuidGroups[i+1] - 1
		n := (end - start) / 2
		c.alphabet().format(dst[start:], src[:n])
		dst[end] = '-'
		src = src[n:]
	}
	return uuidSize
}
