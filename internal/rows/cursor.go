package rows

import (
	"encoding/binary"
	"math"
)

// A cursor marks the numbers and values of a binary message that may be cut anywhere.
type cursor struct {
	*marks
	piece []byte // the stretch, up to the end of the message's bytes in it
	at    int

	// What the last piece ended inside:
	digits  uint32 // a number
	have    int    // bytes of that
	missing int    // bytes of a value
	slot    slot   // of that
}

// begin starts on a piece, and marks what it has of a value that was cut.
func (c *cursor) begin(m *marks, piece []byte, at int, isFirst bool) {
	if isFirst {
		*c = cursor{}
	}
	c.marks, c.piece, c.at = m, piece, at
	c.take(c.slot, c.missing)
}

func (c *cursor) end() { c.marks, c.piece = nil, nil }

func (c *cursor) left() int { return len(c.piece) - c.at }

// take marks a value of so many bytes.
func (c *cursor) take(s slot, size int) {
	n := min(size, c.left())
	if n > 0 {
		c.value(s, c.at, c.at+n)
	}
	c.at += n
	c.slot, c.missing = s, size-n
}

// number reads a big-endian number, and reports whether all of it has come. One that is cut goes loose.
func (c *cursor) number(size int) (n uint32, ok bool) {
	part := c.piece[c.at:min(c.at+size-c.have, len(c.piece))]
	for _, b := range part {
		c.digits = c.digits<<8 | uint32(b)
	}
	if len(part) < size {
		c.loose(c.at, c.at+len(part))
	}
	c.at += len(part)
	if c.have += len(part); c.have < size {
		return 0, false
	}
	n, c.digits, c.have = c.digits, 0, 0
	return n, true
}

// field marks a length and its value, with what stands before them from an offset on. It
// reports whether the length has come.
func (c *cursor) field(a action, s slot, from int) bool {
	if start := c.at + lengthSize; c.have == 0 && start <= len(c.piece) {
		length := binary.BigEndian.Uint32(c.piece[c.at:])
		switch {
		case uint(length) <= uint(len(c.piece)-start):
			c.at = start + int(length)
			c.cell(a, s, from, start, c.at, c.at, false)
			return true
		case length == nullLength && a == putField:
			c.at = start
			c.cell(a, s, from, start, start, start, true)
			return true
		}
		c.loose(from, start)
		c.at = start
		c.take(s, int(min(length, math.MaxInt32)))
		return true
	}
	length, ok := c.number(lengthSize)
	if ok && length != nullLength {
		c.take(s, int(min(length, math.MaxInt32)))
	}
	return ok
}

// giveUp sends the rest of the piece loose.
func (c *cursor) giveUp() {
	c.loose(c.at, len(c.piece))
	c.at = len(c.piece)
}
