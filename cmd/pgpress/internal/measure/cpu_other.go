//go:build !(linux || darwin || freebsd)

package measure

import "time"

// cpuTime is the elapsed time here, for want of a fine clock per thread. The
// work never waits, so on an idle machine the two agree.
func cpuTime(work func() error) (time.Duration, error) {
	start := time.Now()
	err := work()
	return time.Since(start), err
}
