package conninfo

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// lackUserTimeout are the commands that must ignore tcp_user_timeout.
const lackUserTimeout Command = 0

func setUserTimeout(socket syscall.RawConn, milliseconds int) error {
	var optionErr error
	err := socket.Control(func(fd uintptr) {
		optionErr = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, milliseconds)
	})
	return errors.Join(err, optionErr)
}
