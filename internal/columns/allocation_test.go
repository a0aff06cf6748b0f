// Under the race detector sync.Pool drops entries at random, so the zstd
// library allocates.
//go:build !race

package columns

import (
	"math"
	"testing"
)

// TestNoAllocationOnceWarm stays inside a frame, and between the judge's trials
// and the gauge's, since the zstd library allocates a few bytes for the header
// of each frame.
func TestNoAllocationOnceWarm(t *testing.T) {
	rows := generate(2000, everyCoding)
	for _, format := range formats {
		for verdict, judge := range map[string]judge{"columns": {saved: math.MaxInt64}, "as it is": {restLeft: math.MaxInt}} {
			cut := segments(format.write(rows), segmentSize)
			e, d := newEncoder(), newDecoder()
			e.at.run, e.judge, e.gauge.next = warmUp, judge, math.MaxInt64
			src := make([]byte, 0, maxBatch)
			send := func() {
				for _, segment := range cut {
					src, _ = e.Append(src[:0], segment)
					if err := drain(d, src, func([]byte) {}); err != nil {
						t.Fatal(err)
					}
				}
			}
			// Many runs, since the count is of the whole process, and the pools' timers allocate.
			if n := testing.AllocsPerRun(25, send); n > 0 {
				t.Errorf("%s, %s: %v allocations", format.name, verdict, n)
			}
		}
	}
}
