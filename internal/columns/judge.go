package columns

import "github.com/pgpress/pgpress/compress"

const (
	shortRun = 4 << 10 // is not worth remembering
	maxRest  = 4 << 20
)

// A judge decides whether a run of rows is better off as columns. Only a trial
// can tell, and trials are too slow to hold for every segment. Between them,
// columns may spend no more than they have saved: then they are ahead even if
// plain zstd would have needed no bytes at all.
type judge struct {
	history history
	trial   trial // of the segment in hand, or zero

	saved   int64 // compressed bytes; above zero while columns are winning
	untried int64 // compressed bytes of columns since the last trial

	rest, restLeft int // plain bytes to let pass after a lost trial
}

func (j *judge) resting() bool { return j.restLeft > 0 }

// approve reports whether to send the draft in place of the segment.
func (j *judge) approve(method compress.Method, segment []byte, d *draft) (ok bool, err error) {
	if j.untried < j.saved {
		return true, nil
	}
	if j.trial, err = try(method, j.history.window(), segment, d); err != nil {
		return false, err
	}
	limit := j.trial.plain
	if j.saved == 0 {
		limit -= limit / 16 // A change of form loses history, so it needs a margin.
	}
	return d.batches > 0 && j.trial.columns < limit, nil
}

// settle notes what a segment of the given size has cost.
func (j *judge) settle(size int, cost int64, asColumns bool) {
	t := j.trial
	j.trial, j.restLeft = trial{}, max(j.restLeft-size, 0)
	switch {
	case t.plain == 0 && asColumns:
		j.untried += cost
	case t.plain == 0:
	case asColumns && cost < t.plain:
		j.saved += (j.untried + cost) * (t.plain - cost) / cost
		j.untried, j.rest = 0, 0
	default:
		j.rest = min(3*max(j.rest, size), maxRest)
		j.saved, j.untried, j.restLeft = 0, 0, j.rest
	}
}

// remember notes a segment that was sent, and the length of the run at its end.
func (j *judge) remember(segment []byte, run int) {
	if run < warmUp {
		*j = judge{history: j.history} // Other rows need another verdict.
	}
	if run >= shortRun && j.restLeft < plainWindow {
		j.history.add(segment)
	}
}

func (j *judge) reset() {
	j.history.release()
	*j = judge{}
}
