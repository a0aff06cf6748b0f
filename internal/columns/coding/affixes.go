package coding

import (
	"bytes"
	"unicode"
)

// affixes takes off a prefix and a suffix that the values share, such as quotes.
// What lies between forms a column.
type affixes struct {
	prefix, suffix string
	middles        column
}

func (c *affixes) parameters(h header) {
	h.text(&c.prefix)
	h.text(&c.suffix)
}

func fitAffixes(s *sample) coding {
	if s.most(looksJSON) {
		return nil
	}
	isQuoted := func(v []byte) bool { return len(v) >= 2 && v[0] == '"' && v[len(v)-1] == '"' }
	const enoughValues = 6
	var prefix, suffix []byte
	if len(s.values) >= enoughValues {
		prefix, suffix = commonAffixes(s.values)
	}
	switch {
	case len(prefix)+len(suffix) >= 2:
		return &affixes{prefix: string(prefix), suffix: string(suffix)}
	case s.most(isQuoted):
		return &affixes{prefix: `"`, suffix: `"`}
	case s.most(func(v []byte) bool { return bytes.HasPrefix(v, []byte(`\x`)) }):
		return &affixes{prefix: `\x`}
	}
	return nil
}

// commonAffixes returns what all the values begin and end with. Digits at the inner
// ends are left out, since they are likely to change.
func commonAffixes(values [][]byte) (prefix, suffix []byte) {
	prefix = values[0][:min(len(values[0]), maxParameterText)]
	for _, v := range values {
		prefix = prefix[:SharedPrefix(prefix, v)]
	}
	if date := bytes.IndexFunc(prefix, unicode.IsDigit); date >= 0 && looksDate(values[0][date:]) {
		prefix = prefix[:date]
	}
	prefix = bytes.TrimRightFunc(prefix, unicode.IsDigit)
	suffix = values[0][max(len(prefix), len(values[0])-maxParameterText):]
	for _, v := range values {
		for !bytes.HasSuffix(v[len(prefix):], suffix) {
			suffix = suffix[1:]
		}
	}
	return prefix, bytes.TrimLeftFunc(suffix, unicode.IsDigit)
}

// SharedPrefix returns how many bytes a and b begin with alike.
func SharedPrefix(a, b []byte) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func (c *affixes) findExceptions(w *Writer, values []Value, exceptions []int64) []int64 {
	for i, v := range values {
		p := w.Bytes(v)
		end := len(p) - len(c.suffix)
		if end < len(c.prefix) || string(p[:len(c.prefix)]) != c.prefix || string(p[end:]) != c.suffix {
			exceptions = append(exceptions, int64(i))
		}
	}
	return exceptions
}

func (c *affixes) encode(w *Writer, values []Value, at place) {
	for i, v := range values {
		values[i] = v.slice(len(c.prefix), v.Size()-len(c.suffix))
	}
	c.middles.encode(w, values, at.whole())
}

func (c *affixes) decode(r *Reader, values []Value, at place) {
	c.middles.decode(r, values, at.whole())
	buf, end, ok := r.makeRoom(totalSize(values) + len(values)*(len(c.prefix)+len(c.suffix)))
	if !ok {
		return
	}
	for i, v := range values {
		start := end
		end += copy(buf[end:], c.prefix)
		end = Copy(buf, end, buf, v)
		end += copy(buf[end:], c.suffix)
		values[i] = NewValue(start, end, v.row())
	}
}
