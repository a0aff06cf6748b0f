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

func (c *number) sift(w *Writer, values []Value, misfits []int64) []int64 {
	ns, details := w.Scratch.Take(len(values)), w.Scratch.Take(len(values))
	var n, detail, anyDetail int64
	ok, found := false, 0
	for i, v := range values {
		if i == 0 || !w.equal(v, values[i-1]) {
			n, detail, ok = c.form.parse(w.Bytes(v))
		}
		if !ok {
			misfits = append(misfits, int64(i))
			continue
		}
		ns[found] = n
		details[found] = detail
		anyDetail |= detail
		found++
	}
	w.parts.numbers = ns[:found]
	w.parts.details = nil
	if anyDetail != 0 {
		w.parts.details = details[:found]
	}
	return misfits
}

func (c *number) encode(w *Writer, values []Value, at place) {
	rows := w.rowsOf(values)
	c.numbers.Shared = at.shared
	c.numbers.Write(&w.Writer, w.parts.numbers, rows)
	if w.Flag(&c.hasDetails, w.parts.details != nil) {
		c.detailSequence().Write(&w.Writer, w.parts.details, rows)
	}
}

// noDetails stands for the details of a run that has none.
var noDetails [entropy.MaxList]int64

func (c *number) decode(r *Reader, values []Value, _ int) {
	rows := r.rowsOf(values)
	ns, details := r.Scratch.Take(len(values)), noDetails[:len(values)]
	c.numbers.Read(&r.Reader, ns, rows)
	if r.Flag(&c.hasDetails) {
		details = r.Scratch.Take(len(values))
		c.detailSequence().Read(&r.Reader, details, rows)
	}
	buf := r.Buf
	var made Value
	for i, n := range ns {
		if i == 0 || n != ns[i-1] || details[i] != details[i-1] {
			start := len(buf)
			buf = c.form.format(buf, n, details[i])
			made = NewValue(start, len(buf), 0)
		}
		values[i] = values[i].withBytes(made)
	}
	r.Buf = buf
	r.checkMade(0)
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
