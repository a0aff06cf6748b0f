package coding

import (
	"bytes"

	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// A list cuts arrays and vectors in text at their commas. The elements form a
// column. A value may lack either bracket, as the parts of one that was cut do.
type list struct {
	opening, comma, closing string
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
	h.text(&c.comma)
	h.text(&c.closing)
}

func fitList(s *sample) coding {
	// The longest value is the least likely to be empty or cut.
	var longest []byte
	for _, v := range s.values {
		if len(v) > len(longest) && len(v) > 2 && bytes.IndexByte([]byte(`[{("`), v[0]) >= 0 {
			longest = v
		}
	}
	opening := len(longest) - len(bytes.TrimLeft(longest, `[{("`))
	if opening == 0 || !bytes.Contains(longest, []byte(",")) || looksJSON(longest) {
		return nil
	}
	c := &list{comma: ","}
	if bytes.Count(longest, []byte(", ")) == bytes.Count(longest, []byte(",")) {
		c.comma = ", "
	}
	for _, bracket := range []string{`[]`, `{}`, `()`, `"[]"`, `"{}"`, `"()"`} {
		if half := len(bracket) / 2; bytes.HasPrefix(longest, []byte(bracket[:half])) {
			c.opening, c.closing = bracket[:half], bracket[half:]
		}
	}
	opens := func(v []byte) bool { return bytes.HasPrefix(v, []byte(c.opening)) }
	if c.opening == "" || !s.most(opens) {
		return nil
	}
	return c
}

func (c *list) sift(w *Writer, values []Value, misfits []int64) []int64 {
	shapes := w.Scratch.Take(len(values))[:0]
	items := w.parts.items[:0]
	for i, v := range values {
		before := len(items)
		inner, shape := c.unwrap(w.Bytes(v), v)
		items = c.split(items, w.Bytes(inner), inner)
		if v.Size() == 0 || !w.admit(len(items)-before) {
			items = items[:before]
			misfits = append(misfits, int64(i))
			continue
		}
		shapes = append(shapes, int64(len(items)-before-1)<<shapeFlagBits|shape)
	}
	w.parts.numbers = shapes
	w.parts.items = items
	return misfits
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

func (c *list) split(items []Value, p []byte, v Value) []Value {
	start := 0
	for at := 0; ; at++ {
		at += indexEither(p[at:], ',', ',')
		if at == len(p) {
			return append(items, v.slice(start, at))
		}
		if len(c.comma) == 1 || at+1 < len(p) && p[at+1] == c.comma[1] {
			items = append(items, v.slice(start, at))
			start = at + len(c.comma)
		}
	}
}

func (c *list) encode(w *Writer, values []Value, at place) {
	c.shapes.Write(&w.Writer, w.parts.numbers, w.rowsOf(values))
	elements := w.Values.Take(len(w.parts.items))
	copy(elements, w.parts.items)
	c.elements.encode(w, elements, at.aside())
}

func (c *list) decode(r *Reader, values []Value, depth int) {
	shapes := r.Scratch.Take(len(values))
	c.shapes.Read(&r.Reader, shapes, r.rowsOf(values))
	count, punctuation := 0, 0
	for _, shape := range shapes {
		commas := int(min(uint64(shape)>>shapeFlagBits, maxItems))
		opening, closing := c.brackets(shape)
		count += commas + 1
		punctuation += len(opening) + commas*len(c.comma) + len(closing)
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
	c.elements.decode(r, elements, depth+1)
	buf, at, ok := r.makeRoom(punctuation + totalSize(elements))
	if !ok {
		return
	}
	for i, shape := range shapes {
		n := shape>>shapeFlagBits + 1
		end := c.join(r, buf, at, elements[:n], shape)
		values[i] = NewValue(at, end, values[i].row())
		elements = elements[n:]
		at = end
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

func (c *list) join(r *Reader, buf []byte, at int, elements []Value, shape int64) int {
	opening, closing := c.brackets(shape)
	at += copy(buf[at:], opening)
	at = r.Copy(buf, at, elements[0])
	for _, element := range elements[1:] {
		for i := range len(c.comma) {
			buf[at] = c.comma[i]
			at++
		}
		at = r.Copy(buf, at, element)
	}
	return at + copy(buf[at:], closing)
}
