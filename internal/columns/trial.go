package columns

import (
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/pool"
)

// A trial holds what one segment would compress to.
type trial struct {
	plain   int64 // in the standard format, with history
	columns int64 // without history; zero if there were no batches
}

// try compresses a segment and its draft with an encoder of its own.
func try(method compress.Method, history, segment []byte, d *draft) (t trial, err error) {
	var out pool.Buffer
	defer out.Release()
	out.Grow(maxBatch)
	z := compress.Encoder{Method: method, MaxWindow: plainWindow}
	defer z.End(out.B)

	var p []byte
	if d.batches > 0 {
		if p, err = d.compress(out.B, &z); err != nil {
			return t, err
		}
		t.columns = int64(len(p))
		z.End(out.B)
	}
	if _, err = z.Append(out.B, history); err != nil {
		return t, err
	}
	p, err = z.Append(out.B, segment)
	t.plain = int64(len(p))
	return t, err
}
