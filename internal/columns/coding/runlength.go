package coding

import "github.com/pgpress/pgpress/internal/columns/entropy"

// runLength takes out the values that equal the one before them, if they are many. The
// codings would make them small too, but would spend time on each.
type runLength struct {
	starts            *positions // of the runs of equal values after the first
	hasRuns, isOneRun entropy.Flag
	wasUsed           bool
}

func (c *runLength) positions() *positions {
	if c.starts == nil {
		c.starts = new(positions)
	}
	return c.starts
}

// minForRuns is the fewest values that may be run-length coded.
const minForRuns = 4

// remove returns the values that are left to be written.
func (c *runLength) remove(w *Writer, values []Value) []Value {
	if len(values) < minForRuns {
		return values
	}
	var starts []int64
	use := c.wasUsed || seemToHaveRuns(w, values)
	if use {
		starts = findStarts(w, values)
		use = c.pays(len(starts), values)
	}
	c.wasUsed = w.Flag(&c.hasRuns, use)
	if !use {
		return values
	}
	for i, start := range starts {
		values[i+1] = values[start+1]
	}
	if !w.Flag(&c.isOneRun, len(starts) == 0) {
		c.positions().write(w, starts)
	}
	return values[:len(starts)+1]
}

// pays leans towards the last decision, since each change upsets the coding's tables.
func (c *runLength) pays(changes int, values []Value) bool {
	switch {
	case values[0].Size() > longValue:
		return 8*changes < 7*(len(values)-1)
	case c.wasUsed:
		return 2*changes < len(values)
	}
	return 4*changes < len(values)
}

func seemToHaveRuns(w *Writer, values []Value) bool {
	const looks = 8
	if values[0].Size() > longValue {
		return true
	}
	changes := 0
	for i, step := 1, 1+len(values)/looks; i < len(values); i += step {
		if !w.equal(values[i], values[i-1]) {
			changes++
		}
	}
	return changes < looks/2
}

// findStarts returns the index, less one, of each value that differs from the one before.
// It compares first words itself, so that short values cost no unpredictable branch.
func findStarts(w *Writer, values []Value) []int64 {
	starts := w.Scratch.Take(len(values))
	buf, last, found := w.Buf, values[0], 0
	lastWord := firstWord(buf, last)
	for i, v := range values[1:] {
		word := firstWord(buf, v)
		difference := word ^ lastWord | uint64(v.Size()^last.Size())
		if v.Size() > 8 && difference == 0 && !sameBytes(buf, v.Start()+8, last.slice(8, v.Size())) {
			difference = 1
		}
		starts[found] = int64(i)
		if difference != 0 {
			found++
		}
		last, lastWord = v, word
	}
	return starts[:found]
}

// read returns the values that are to be read, and where the others start for spread.
func (c *runLength) read(r *Reader, values []Value) (firsts []Value, starts []int64) {
	if len(values) < minForRuns || !r.Flag(&c.hasRuns) {
		return values, nil
	}
	if !r.Flag(&c.isOneRun) {
		starts = c.positions().read(r, len(values)-1)
	}
	firsts = r.Values.Take(1 + len(starts))
	firsts[0] = values[0]
	for i, start := range starts {
		firsts[i+1] = values[start+1]
	}
	return firsts, starts
}

// spread gives each value the bytes of the first of its run.
func spread(values, firsts []Value, starts []int64) {
	if &firsts[0] == &values[0] {
		return
	}
	from := 0
	for i, first := range firsts {
		to := len(values)
		if i < len(starts) {
			to = int(starts[i]) + 1
		}
		run := values[from:to]
		for j, v := range run {
			run[j] = v.withBytes(first)
		}
		from = to
	}
}
