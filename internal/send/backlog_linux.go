package send

import "syscall"

func setUnsentLimit(fd uintptr, limit int) {
	const tcpNotsentLowat = 25
	_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, tcpNotsentLowat, limit)
}
