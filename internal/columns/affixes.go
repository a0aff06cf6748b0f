package columns

import "bytes"

// writeAffixes takes values with a common prefix or suffix, and writes those
// once. What remains is often a number, so no affix cuts into digits.
func (w *writer) writeAffixes(values []span) bool {
	prefix := commonPrefix(w.data, values)
	suffix := commonSuffix(w.data, values, len(prefix))
	if len(prefix)+len(suffix) == 0 {
		return false
	}
	w.byte(byte(codingAffixes))
	w.string(prefix)
	w.string(suffix)
	for i := range values {
		values[i].start += int32(len(prefix))
		values[i].size -= int32(len(prefix) + len(suffix))
	}
	if !w.writeParsed(values) {
		w.writeText(values)
	}
	return true
}

func commonPrefix(data []byte, values []span) []byte {
	prefix := values[0].in(data)
	for _, value := range values[1:] {
		if p := value.in(data); !bytes.HasPrefix(p, prefix) {
			n := 0
			for n < len(p) && p[n] == prefix[n] {
				n++
			}
			if prefix = prefix[:n]; n == 0 {
				return nil
			}
		}
	}
	for len(prefix) > 0 && isDigit(prefix[len(prefix)-1]) {
		prefix = prefix[:len(prefix)-1]
	}
	return prefix
}

// commonSuffix ignores the first skip bytes of each value.
func commonSuffix(data []byte, values []span, skip int) []byte {
	suffix := values[0].in(data)[skip:]
	for _, value := range values[1:] {
		if p := value.in(data)[skip:]; !bytes.HasSuffix(p, suffix) {
			n := 0
			for n < len(p) && p[len(p)-1-n] == suffix[len(suffix)-1-n] {
				n++
			}
			if suffix = tail(suffix, n); n == 0 {
				return nil
			}
		}
	}
	for len(suffix) > 0 && isDigit(suffix[0]) {
		suffix = suffix[1:]
	}
	return suffix
}

func (r *reader) readAffixes(values []span) {
	prefix, suffix := r.keep(r.string()), r.keep(r.string())
	if r.readValues(values, codingAffixes-1); r.err != nil {
		return
	}
	at, a := r.used, r.arena
	for i, value := range values {
		end := at + int(prefix.size+value.size+suffix.size)
		switch {
		case !r.fits(end):
			return
		case end-at <= slack:
			a.putShort(a.putShort(a.putShort(at, prefix), value), suffix)
		default:
			a.put(a.put(a.put(at, prefix), value), suffix)
		}
		values[i], at = spanOf(at, end), end
	}
	r.used = at
}

// keep copies p to the arena, where put can reach it.
func (r *reader) keep(p []byte) span {
	var kept [1]span
	copy(r.reserve(kept[:], len(p)), p)
	return kept[0]
}
