//go:build unix

package proxy

import (
	"errors"

	"golang.org/x/sys/unix"
)

const (
	errConnectionReset   = unix.ECONNRESET
	errConnectionRefused = unix.ECONNREFUSED
)

// poll returns those of the events that hold now, and any error or hang-up.
func poll(fd uintptr, events int16) int16 {
	fds := []unix.PollFd{{Fd: int32(fd), Events: events}}
	for {
		if _, err := unix.Poll(fds, 0); !errors.Is(err, unix.EINTR) {
			return fds[0].Revents
		}
	}
}

func isReadable(fd uintptr) bool { return poll(fd, unix.POLLIN) != 0 }

func isWritable(fd uintptr) bool { return poll(fd, unix.POLLOUT) != 0 }
