package coding

import (
	"bytes"
	"math/bits"
	"strings"

	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// A list cuts arrays and vectors in text at their commas. The elements form a
// column. A value may lack either bracket, as the parts of one that was cut do.
type list struct {
	opening, closing string
	// spaced says that a space follows each comma.
	spaced bool
	// shapes has four times the count of commas, plus lacksOpening and lacksClosing.
	shapes   numbers.Sequence
	elements column
}

const (
	lacksOpening = 1 << iota
	lacksClosing
	shapeFlagBits = iota
)

func (c *list) parameters(h header) {
	h.text(&c.opening)
	h.text(&c.closing)
	h.boolean(&c.spaced)
}

func (c *list) commaSize() int {
	if c.spaced {
		return len(", ")
	}
	return len(",")
}

// brackets are what may enclose a list: by itself, in CSV's quotes, or as binary jsonb.
var brackets = [][2]string{
	{"[", "]"}, {"{", "}"}, {"(", ")"}, {`"[`, `]"`}, {`"{`, `}"`}, {`"(`, `)"`}, {"\x01[", "]"},
}

func fitList(s *sample) coding {
	// The longest value is the least likely to be empty or cut.
	var longest []byte
	for _, v := range s.values {
		if len(v) > len(longest) && len(v) > 2 && strings.IndexByte("[{("+jsonLead, v[0]) >= 0 {
			longest = v
		}
	}
	if !bytes.Contains(longest, []byte(",")) || looksJSON(longest) {
		return nil
	}
	c := &list{spaced: bytes.Count(longest, []byte(", ")) == bytes.Count(longest, []byte(","))}
	for _, pair := range brackets {
		if bytes.HasPrefix(longest, []byte(pair[0])) {
			c.opening, c.closing = pair[0], pair[1]
		}
	}
	opens := func(v []byte) bool { return bytes.HasPrefix(v, []byte(c.opening)) }
	if c.opening == "" || !s.most(opens) {
		return nil
	}
	return c
}

func (c *list) findExceptions(w *Writer, values []Value, exceptions []int64) []int64 {
	shapes := w.Scratch.Take(len(values))[:0]
	items := w.parts.items[:0]
	for i, v := range values {
		inner, shape := c.unwrap(w.Bytes(v), v)
		if v.Size() == 0 || !w.admit(1+bytes.Count(w.Bytes(inner), []byte(","))) {
			exceptions = append(exceptions, int64(i))
			continue
		}
		before := len(items)
		items = c.split(items, w.Buf, inner)
		shapes = append(shapes, int64(len(items)-before-1)<<shapeFlagBits|shape)
	}
	w.parts.numbers = shapes
	w.parts.items = items
	return exceptions
}

// unwrap takes the brackets off v, whose bytes are p, and says which it lacks.
func (c *list) unwrap(p []byte, v Value) (inner Value, shape int64) {
	start, end := 0, len(p)
	if bytes.HasPrefix(p, []byte(c.opening)) {
		start = len(c.opening)
	} else {
		shape |= lacksOpening
	}
	if bytes.HasSuffix(p[start:], []byte(c.closing)) {
		end -= len(c.closing)
	} else {
		shape |= lacksClosing
	}
	return v.slice(start, end), shape
}

func (c *list) split(items []Value, buf []byte, v Value) []Value {
	start, end, commaSize := v.Start(), v.end(), c.commaSize()
	for block := start; block < end; block += 8 {
		for found := Matches(load(buf, block), ','); found != 0; found &= found - 1 {
			comma := block + bits.TrailingZeros64(found)/8
			if comma+commaSize <= end && (!c.spaced || buf[comma+1] == ' ') {
				items = append(items, NewValue(start, comma, v.row()))
				start = comma + commaSize
			}
		}
	}
	return append(items, NewValue(start, end, v.row()))
}

func (c *list) encode(w *Writer, values []Value, at place) {
	c.shapes.Write(&w.Writer, w.parts.numbers, w.rowsOf(values, at))
	elements := w.Values.Take(len(w.parts.items))
	copy(elements, w.parts.items)
	c.elements.encode(w, elements, at.aside())
}

func (c *list) decode(r *Reader, values []Value, at place) {
	shapes := r.Scratch.Take(len(values))
	c.shapes.Read(&r.Reader, shapes, r.rowsOf(values, at))
	count, punctuation := 0, 0
	for _, shape := range shapes {
		commas := int(min(uint64(shape)>>shapeFlagBits, maxItems))
		opening, closing := c.brackets(shape)
		count += commas + 1
		punctuation += len(opening) + commas*c.commaSize() + len(closing)
	}
	if !r.admit(count) {
		return
	}
	elements := r.Values.Take(count)
	rest := elements
	for i, shape := range shapes {
		n := shape>>shapeFlagBits + 1
		fillRow(rest[:n], values[i])
		rest = rest[n:]
	}
	c.elements.decode(r, elements, at.aside())
	buf, start, ok := r.makeRoom(punctuation + totalSize(elements))
	if !ok {
		return
	}
	for i, shape := range shapes {
		n := shape>>shapeFlagBits + 1
		end := c.join(buf, start, elements[:n], shape)
		values[i] = NewValue(start, end, values[i].row())
		elements = elements[n:]
		start = end
	}
}

// fillRow gives items the row of the value that they are part of, and no bytes.
func fillRow(items []Value, of Value) {
	for i := range items {
		items[i] = Null(of.row())
	}
}

func (c *list) brackets(shape int64) (opening, closing string) {
	if shape&lacksOpening == 0 {
		opening = c.opening
	}
	if shape&lacksClosing == 0 {
		closing = c.closing
	}
	return opening, closing
}

func (c *list) join(buf []byte, at int, elements []Value, shape int64) int {
	opening, closing := c.brackets(shape)
	at += copy(buf[at:], opening)
	at = joinElements(buf, at, elements, c.commaSize())
	return at + copy(buf[at:], closing)
}

// joinElements writes elements to buf[at:] with commas between, and returns where they end.
func joinElements(buf []byte, at int, elements []Value, commaSize int) int {
	at = Copy(buf, at, buf, elements[0])
	for _, element := range elements[1:] {
		store(buf, at, ','|' '<<8)
		at = Copy(buf, at+commaSize, buf, element)
	}
	return at
}
