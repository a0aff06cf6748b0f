package coding

import (
	"math/bits"

	"github.com/pgpress/pgpress/internal/columns/entropy"
	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// A form is a way in which numbers are spelled, in text or in binary.
type form interface {
	parameters(h header)
	// parse returns the number and the detail from which format makes exactly v.
	// The detail is 0 for the usual spelling.
	parse(v []byte) (n, detail int64, ok bool)
	// format appends at most maxFormatted bytes. It takes any number and detail.
	format(dst []byte, n, detail int64) []byte
}

const maxFormatted = 64

// A quickForm also takes many values at once, as long as they are of the commonest
// sort. Each method returns how many it has done.
type quickForm interface {
	// parseMany parses values, which are in buf, that have no detail.
	parseMany(buf []byte, values []Value, ns []int64) int
	// formatMany spells numbers that have no detail, at the end of the Arena.
	formatMany(a *Arena, values []Value, ns []int64) int
}

// A number is the coding for all forms. It turns values into a column of
// numbers, and one of details if there are any.
type number struct {
	form       form
	numbers    numbers.Sequence
	details    *numbers.Sequence
	hasDetails entropy.Flag
}

func blankNumber[T any, P interface {
	*T
	form
}]() coding {
	return &number{form: P(new(T))}
}

func (c *number) parameters(h header) { c.form.parameters(h) }

func (c *number) detailSequence() *numbers.Sequence {
	if c.details == nil {
		c.details = new(numbers.Sequence)
	}
	return c.details
}

func (c *number) findExceptions(w *Writer, values []Value, exceptions []int64) []int64 {
	ns := w.Scratch.Take(len(values))
	quick, _ := c.form.(quickForm)
	var details []int64
	for i := 0; i < len(values); i++ {
		if quick != nil {
			i += quick.parseMany(w.Buf, values[i:], ns[i-len(exceptions):])
			if i == len(values) {
				break
			}
		}
		n, detail, ok := c.form.parse(w.Bytes(values[i]))
		if !ok {
			exceptions = append(exceptions, int64(i))
			continue
		}
		ns[i-len(exceptions)] = n
		if detail != 0 && details == nil {
			details = w.Scratch.Take(len(values))
			clear(details)
		}
		if detail != 0 {
			details[i-len(exceptions)] = detail
		}
	}
	w.parts.numbers = ns[:len(values)-len(exceptions)]
	w.parts.details = details
	return exceptions
}

func (c *number) encode(w *Writer, values []Value, at place) {
	rows := w.rowsOf(values, at)
	c.numbers.Shared = at.shared
	c.numbers.Write(&w.Writer, w.parts.numbers, rows)
	if w.Flag(&c.hasDetails, w.parts.details != nil) {
		c.detailSequence().Write(&w.Writer, w.parts.details[:len(values)], rows)
	}
}

func (c *number) decode(r *Reader, values []Value, at place) {
	rows := r.rowsOf(values, at)
	ns := r.Scratch.Take(len(values))
	c.numbers.Read(&r.Reader, ns, rows)
	if !r.Flag(&c.hasDetails) {
		c.formatPlain(r, values, ns)
	} else {
		details := r.Scratch.Take(len(values))
		c.detailSequence().Read(&r.Reader, details, rows)
		c.formatDetailed(r, values, ns, details)
	}
	r.checkMade(0)
}

func (c *number) formatPlain(r *Reader, values []Value, ns []int64) {
	quick, _ := c.form.(quickForm)
	for i := 0; i < len(values); i++ {
		if quick != nil {
			i += quick.formatMany(&r.Arena, values[i:], ns[i:])
		}
		if i < len(values) {
			values[i] = c.format(r, values[i], ns[i], 0)
		}
	}
}

// formatDetailed first spells all values as if they had no detail, since few have.
func (c *number) formatDetailed(r *Reader, values []Value, ns, details []int64) {
	c.formatPlain(r, values, ns)
	var recent [256]uint16 // for a hash of a number, the index of its last use, plus 1
	for i, detail := range details {
		if detail == 0 {
			continue
		}
		last := &recent[uint8(numbers.Hash(uint64(ns[i])))]
		if j := int(*last) - 1; j >= 0 && ns[j] == ns[i] && details[j] == detail {
			values[i] = values[i].withBytes(values[j])
			continue
		}
		values[i] = c.format(r, values[i], ns[i], detail)
		*last = uint16(i + 1)
	}
}

func (c *number) format(r *Reader, v Value, n, detail int64) Value {
	r.Grow(maxFormatted)
	start := len(r.Buf)
	r.Buf = c.form.format(r.Buf, n, detail)
	return NewValue(start, len(r.Buf), v.row())
}

// maxDigits is the most decimal digits that a number may have.
const maxDigits = 18

var powersOfTen = func() (all [maxDigits + 1]int64) {
	all[0] = 1
	for i := 1; i < len(all); i++ {
		all[i] = 10 * all[i-1]
	}
	return all
}()

// maxScale is the most digits after a point. Ten to this power is exact as a float.
const maxScale = 22

// scaleCounts counts a sample's values by the digits that they need after the point.
type scaleCounts [maxScale + 1]int

// best returns the scale that wastes least: on needless digits for the values
// below it, and on exceptions for those above it.
func (c *scaleCounts) best() int {
	const digitCost, exceptionCost = 1, 4
	best, bestCost := 0, 1<<(bits.UintSize-2)
	for scale, count := range c {
		if count == 0 {
			continue
		}
		cost := 0
		for other, count := range c {
			if other <= scale {
				cost += count * digitCost * (scale - other)
			} else {
				cost += count * exceptionCost
			}
		}
		if cost < bestCost {
			best = scale
			bestCost = cost
		}
	}
	return best
}
