package columns

import (
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/pool"
)

const (
	plainWindow = 64 << 10 // of the standard format, which columns must beat
	shortRun    = 4 << 10  // is not worth remembering
	maxRest     = 4 << 20
)

// A judge decides whether a run of rows is better off as columns. Only a trial
// can tell, which compresses a segment both ways and so is too slow to hold for
// each. Between trials, columns may spend no more than they have saved: then
// they are ahead even if plain zstd would have needed no bytes at all.
type judge struct {
	recent pool.Buffer // the end of the run so far

	saved   int64 // compressed bytes, by the trials' estimate
	untried int64 // compressed bytes of columns since the last trial
	onTrial bool  // the segment in hand is already accounted for
	winning bool

	rest, restLeft int // plain bytes to let pass after a lost trial
}

func (j *judge) resting() bool { return j.restLeft > 0 }

// approve reports whether to send the draft in place of the segment.
func (j *judge) approve(segment []byte, d *draft, method compress.Method) (bool, error) {
	if d.batches == 0 {
		j.lose(len(segment))
		return false, nil
	}
	if j.onTrial = !j.winning || j.untried >= j.saved; !j.onTrial {
		return true, nil
	}
	plain, columns, err := j.try(segment, d, method)
	if err != nil {
		return false, err
	}
	j.saved += j.untried * (plain - columns) / columns
	j.untried = 0
	if !j.winning {
		plain -= plain / 16 // A change of form loses history, so it needs a margin.
	}
	if columns >= plain {
		j.lose(len(segment))
		return false, nil
	}
	j.saved += plain - columns
	j.winning, j.rest = true, 0
	return true, nil
}

// try measures both forms. Only the plain one has the help of history.
func (j *judge) try(segment []byte, d *draft, method compress.Method) (plain, columns int64, err error) {
	var out pool.Buffer
	defer out.Release()
	out.Grow(maxBatch)
	z := compress.Encoder{Method: method, MaxWindow: plainWindow}
	defer z.End(out.B)

	p, err := d.compress(out.B, &z)
	if columns = int64(len(p)); err != nil {
		return 0, 0, err
	}
	z.End(out.B)
	if _, err = z.Append(out.B, tail(j.recent.B, plainWindow)); err != nil {
		return 0, 0, err
	}
	p, err = z.Append(out.B, segment)
	return int64(len(p)), columns, err
}

func (j *judge) lose(size int) {
	j.winning = false
	j.rest = min(max(3*j.rest, 3*size), maxRest)
	j.restLeft = j.rest
}

// charge notes the compressed size of an approved draft.
func (j *judge) charge(size int) {
	if !j.onTrial {
		j.untried += int64(size)
	}
}

// remember notes a segment that was sent, and the length of the run at its end.
func (j *judge) remember(segment []byte, run int) {
	if run < warmUp {
		*j = judge{recent: j.recent} // Other rows need another verdict.
	}
	j.restLeft = max(j.restLeft-len(segment), 0)
	if run < shortRun || j.restLeft > plainWindow {
		return
	}
	segment = tail(segment, plainWindow)
	if len(j.recent.B)+len(segment) >= 2*plainWindow {
		j.recent.B = append(j.recent.B[:0], tail(j.recent.B, plainWindow-len(segment))...)
	}
	j.recent.Grow(2*plainWindow - len(j.recent.B))
	j.recent.Append(segment)
}

func (j *judge) reset() {
	j.recent.Release()
	*j = judge{}
}

func tail(p []byte, n int) []byte { return p[max(len(p)-n, 0):] }
