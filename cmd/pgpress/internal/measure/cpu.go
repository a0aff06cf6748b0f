//go:build linux || darwin || freebsd

package measure

import (
	"errors"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime reads the thread's own clock, which a busy machine does not inflate.
func cpuTime(work func() error) (time.Duration, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var start, end unix.Timespec
	startErr := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &start)
	workErr := work()
	endErr := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &end)
	return time.Duration(end.Nano() - start.Nano()), errors.Join(startErr, workErr, endErr)
}
