package coding

import "encoding/binary"

// EncodeHurried writes every width-th value to the field's text, after a uvarint that is
// 0 for NULL and else its size plus 1. It learns nothing and uses nothing that was learned.
func (f *Field) EncodeHurried(w *Writer, values []Value, width int) {
	w.field = f
	out, at, buf := w.Text.Buf[:cap(w.Text.Buf)], len(w.Text.Buf), w.Buf
	for i := 0; i < len(values); i += width {
		v := values[i]
		if need := v.Size() + binary.MaxVarintLen32 + Slack; at+need > len(out) {
			out = append(out[:at], make([]byte, need)...)
			out = out[:cap(out)]
		}
		// NULL starts at 0.
		if code := v.Size() + min(v.Start(), 1); code < 0x80 {
			out[at] = byte(code)
			at++
		} else {
			at += binary.PutUvarint(out[at:], uint64(code))
		}
		at = Copy(out, at, buf, v)
	}
	w.Text.Buf = out[:at]
	w.endText()
}

// DecodeHurried is the reverse of EncodeHurried. It returns the size of the values, and how
// many are NULL.
func (f *Field) DecodeHurried(r *Reader, values []Value, width int) (size, nulls int) {
	r.field = f
	unread := r.unreadText()
	at, end, buf := unread.At, unread.End, r.Buf[:unread.End]
	for i := 0; i < len(values); i += width {
		code, n := uint64(0), 0
		if at < end && buf[at] < 0x80 {
			code, n = uint64(buf[at]), 1
		} else {
			code, n = binary.Uvarint(buf[at:])
		}
		at += n
		switch {
		case n <= 0 || code > uint64(end-at+1):
			r.Fail("the text ends too early")
			at -= n
			fallthrough
		case code == 0:
			values[i] = Null(0)
			nulls++
		default:
			values[i] = NewValue(at, at+int(code-1), 0)
			at += int(code - 1)
			size += int(code - 1)
		}
	}
	unread.At = at
	return size, nulls
}
