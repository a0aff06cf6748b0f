package coding

import (
	"encoding/binary"
	"math"

	"github.com/pgpress/pgpress/internal/columns/entropy"
	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// elements cuts PostgreSQL's binary arrays into a head, elements that each follow a length of
// 32 bits, and a tail. Each of the three forms a column. Only a value that was cut has a tail.
type elements struct {
	counts              numbers.Sequence
	heads, items, tails column
	nulls               positions
	hasNulls            entropy.Flag
}

const lengthSize = 4

func (*elements) parameters(header) {}

func fitElements(s *sample) coding {
	isArray := func(v []byte) bool {
		head, count, tail := findElements(v)
		return count > 0 && head+tail <= max(arrayHeadSize(v), len(v)/8) || len(v) == emptyArraySize && arrayHeadSize(v) > 0
	}
	if s.longest <= emptyArraySize || !s.most(looksBinary) || !s.most(isArray) {
		return nil
	}
	return new(elements)
}

// An array begins with its count of dimensions, a flag and its type, and two more numbers for each dimension.
const emptyArraySize, dimensionSize, maxDimensions = 12, 8, 6

// arrayHeadSize returns 0 unless v begins like an array.
func arrayHeadSize(v []byte) int {
	if len(v) < emptyArraySize || binary.BigEndian.Uint32(v) > maxDimensions || binary.BigEndian.Uint32(v[4:]) > 1 {
		return 0
	}
	return min(emptyArraySize+dimensionSize*int(v[3]), len(v))
}

// findElements returns the sizes of the head and the tail, and the count of elements between them.
func findElements(v []byte) (head, count, tail int) {
	const reach, convincing = 256, 16
	if head = arrayHeadSize(v); head > 0 {
		if count, end := countElements(v, head); end == len(v) || count >= convincing {
			return head, count, len(v) - end
		}
	}
	// The later part of an array that was cut begins anywhere.
	for head := 0; head < min(reach, len(v)/8); head++ {
		if count, end := countElements(v, head); count >= convincing && len(v)-end < len(v)/8 {
			return head, count, len(v) - end
		}
		if head > 16 && v[head] == 0 && v[head-1] == 0 && v[head-2] == 0 && v[head-3] == 0 && v[head-4] == 0 && v[head-8] == 0 {
			break // Zeros make long chains from anywhere.
		}
	}
	return len(v), 0, 0
}

func countElements(v []byte, at int) (count, end int) {
	for ; len(v)-at >= lengthSize; count++ {
		switch length := binary.BigEndian.Uint32(v[at:]); {
		case length == math.MaxUint32:
			at += lengthSize
		case uint(length) <= uint(len(v)-at-lengthSize):
			at += lengthSize + int(length)
		default:
			return count, at
		}
	}
	return count, at
}

func (c *elements) findExceptions(w *Writer, values []Value, exceptions []int64) []int64 {
	counts, heads := w.Scratch.Take(len(values))[:0], w.Scratch.Take(len(values))[:0]
	for i, v := range values {
		head, count, _ := findElements(w.Bytes(v))
		if count == 0 && v.Size() > emptyArraySize || !w.admit(count) {
			exceptions = append(exceptions, int64(i))
			continue
		}
		counts, heads = append(counts, int64(count)), append(heads, int64(head))
	}
	w.parts.numbers, w.parts.details = counts, heads
	return exceptions
}

func (c *elements) encode(w *Writer, values []Value, at place) {
	counts, total := w.parts.numbers, 0
	for _, count := range counts {
		total += int(count)
	}
	items, tails, nulls := w.Values.Take(total)[:0], w.Values.Take(len(values)), w.Scratch.Take(total)[:0]
	rows := w.rowsOf(values, at)
	for i, v := range values {
		next := int(w.parts.details[i])
		values[i] = v.slice(0, next)
		for range counts[i] {
			length := int32(binary.BigEndian.Uint32(w.Buf[v.Start()+next:]))
			if next += lengthSize; length < 0 {
				nulls = append(nulls, int64(len(items)+len(nulls)))
			} else {
				items = append(items, v.slice(next, next+int(length)))
				next += int(length)
			}
		}
		tails[i] = v.slice(next, v.Size())
	}
	c.counts.Shared = at.shared
	c.counts.Write(&w.Writer, counts, rows)
	if w.Flag(&c.hasNulls, len(nulls) > 0) {
		c.nulls.write(w, nulls)
	}
	c.heads.encode(w, values, at.part())
	c.items.encode(w, items, at.aside())
	c.tails.encode(w, tails, at.aside())
}

func (c *elements) decode(r *Reader, values []Value, at place) {
	counts, total := r.Scratch.Take(len(values)), 0
	c.counts.Read(&r.Reader, counts, r.rowsOf(values, at))
	for _, count := range counts {
		total += int(min(uint64(count), maxItems+1))
	}
	if !r.admit(total) {
		return
	}
	items, tails := r.Values.Take(total), r.Values.Take(len(values))
	copy(tails, values)
	for i, rest := 0, items; i < len(values); i++ {
		fillRow(rest[:counts[i]], values[i])
		rest = rest[counts[i]:]
	}
	var indexes []int64
	if r.Flag(&c.hasNulls) {
		indexes = c.nulls.read(r, total)
	}
	nulls := r.Values.Take(len(indexes))
	c.heads.decode(r, values, at.part())
	c.items.decode(r, separate(items, indexes, nulls), at.aside())
	rejoin(items, indexes, nulls)
	c.tails.decode(r, tails, at.aside())
	buf, end, ok := r.makeRoom(totalSize(values) + lengthSize*total + totalSize(items) + totalSize(tails))
	if !ok {
		return
	}
	for i, head := range values {
		start := end
		end = Copy(buf, end, buf, head)
		for _, item := range items[:counts[i]] {
			length := uint32(item.Size())
			if item.IsNull() {
				length = math.MaxUint32
			}
			binary.BigEndian.PutUint32(buf[end:], length)
			end = Copy(buf, end+lengthSize, buf, item)
		}
		end = Copy(buf, end, buf, tails[i])
		values[i], items = NewValue(start, end, head.row()), items[counts[i]:]
	}
}
