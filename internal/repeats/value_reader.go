package repeats

import (
	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/pool"
)

// A valueReader decodes values onto the end of a buffer.
type valueReader struct {
	bitReader
	out   *pool.Buffer
	limit int // the length that out may reach
}

// A span is a place in the output, which moves as it grows.
type span struct{ start, end int }

// extend lengthens the output by n bytes, and returns them to be filled.
func (r *valueReader) extend(n int) ([]byte, error) {
	start := len(r.out.B)
	if start+n > r.limit {
		return nil, errTooLarge
	}
	r.out.Grow(n)
	r.out.B = r.out.B[:start+n]
	return r.out.B[start:], nil
}

// readValue reads a value that cannot be NULL and has nothing above it.
func (r *valueReader) readValue(c context) error {
	null, err := r.readField(c, span{})
	if null {
		return corrupt("a NULL is outside a list of fields")
	}
	return err
}

// readField reads a value, starting in the context c.
func (r *valueReader) readField(c context, above span) (null bool, err error) {
	start := len(r.out.B)
	for {
		var s symbol
		s, c, err = r.readText(c)
		if err != nil {
			return false, err
		}
		size := len(r.out.B) - start
		restAbove := span{min(above.start+size, above.end), above.end}
		switch {
		case s == symbolEnd:
			return false, nil
		case s == symbolSuffix:
			return false, r.copy(restAbove)
		case s == symbolRaw:
			return false, r.readRaw()
		case s == symbolPacked:
			c, err = afterDigit, r.readPacked()
		case s == symbolRun && size > 0:
			err = r.readRun()
		case size > 0 || s == symbolRun || s > symbolInt64:
			return false, corrupt("the symbol %d stands after %d bytes of a value", s, size)
		case s == symbolNull:
			return true, nil
		case s == symbolPrefix:
			c, err = r.readPrefix(c, above)
		default:
			return false, r.readInteger(2<<(s-symbolInt16), above)
		}
		if err != nil {
			return false, err
		}
	}
}

// readText decodes bytes up to a symbol that is none, and returns that symbol
// and its context.
func (r *valueReader) readText(c context) (symbol, context, error) {
	const perWindow = windowBits / maxCodeBits
	for {
		r.out.Grow(perWindow)
		size := len(r.out.B)
		room := r.out.B[size : size+perWindow]
		window := r.window()
		var m meaning
		var n int
		var used uint
		for ; n < perWindow; n++ {
			m = meanings[c][window>>(64-maxCodeBits)]
			window <<= m.width & 63
			used += uint(m.width)
			if m.symbol >= symbolEnd {
				break
			}
			room[n] = byte(m.symbol)
			c = m.next
		}
		r.position += used
		if m.symbol == symbolEscape {
			m.symbol = symbol(r.read(escapedBits))
			if m.symbol < symbolEnd {
				room[n] = byte(m.symbol)
				c = codewords[c][m.symbol].next
				n++
			}
		}
		r.out.B = r.out.B[:size+n]
		switch {
		case r.overrun():
			return 0, c, errShort
		case size+n > r.limit:
			return 0, c, errTooLarge
		case m.symbol >= symbolEnd:
			return m.symbol, c, nil
		}
	}
}

func (r *valueReader) copy(from span) error {
	room, err := r.extend(from.end - from.start)
	copy(room, r.out.B[from.start:from.end])
	return err
}

func (r *valueReader) readPrefix(c context, above span) (context, error) {
	n, err := r.readNumber()
	if err != nil {
		return c, err
	}
	prefix := span{above.start, above.start + n + minPrefix}
	if prefix.end > above.end {
		return c, corrupt("a prefix of %d bytes is longer than the field above", n+minPrefix)
	}
	return codewords[c][r.out.B[prefix.end-1]].next, r.copy(prefix)
}

func (r *valueReader) readRun() error {
	n, err := r.readNumber()
	if err != nil {
		return err
	}
	last := r.out.B[len(r.out.B)-1]
	room, err := r.extend(n + minRun)
	if err != nil {
		return err
	}
	room[0] = last
	for filled := 1; filled < len(room); filled *= 2 {
		copy(room[filled:], room[:filled])
	}
	return nil
}

func (r *valueReader) readRaw() error {
	n, err := r.readNumber()
	if err != nil {
		return err
	}
	room, err := r.extend(n)
	r.readBytes(room)
	return err
}

func (r *valueReader) readPacked() error {
	size, err := r.readNumber()
	if err != nil {
		return err
	}
	n, err := r.readNumber()
	if err != nil {
		return err
	}
	packed, err := r.readAligned(n)
	if err != nil {
		return err
	}
	room, err := r.extend(size + minPacked)
	if err != nil {
		return err
	}
	value, err := columns.ReadValue(room[:0], packed, len(room))
	if err != nil {
		return corrupt("%w", err)
	}
	if copy(room, value) < len(room) {
		return corrupt("a packed value has %d bytes and not %d", len(value), len(room))
	}
	return nil
}

func (r *valueReader) readInteger(size int, above span) error {
	highest := uint(r.read(placeBits(size)))
	folded := r.readWide(max(highest, 1))
	if highest > 0 {
		folded |= 1 << highest
	}
	n := integerOf(r.out.B[above.start:above.end], size) + (folded>>1 ^ -(folded & 1))
	room, err := r.extend(size)
	for i := len(room) - 1; i >= 0; i-- {
		room[i] = byte(n)
		n >>= 8
	}
	return err
}

// ReadFixed appends what AppendFixed wrote to out, and refuses to let out grow beyond limit bytes.
func ReadFixed(out *pool.Buffer, coded []byte, limit int) error {
	r := valueReader{bitReader: bitReader{in: coded}, out: out, limit: limit}
	err := r.readValue(atValue)
	if err == nil && r.overrun() {
		return errShort
	}
	return err
}
