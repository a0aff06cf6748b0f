//go:build darwin || freebsd

package proxy

import "golang.org/x/sys/unix"

// peerUser returns the operating-system user at the other end of a Unix socket.
func (s *socket) peerUser() (user int, known bool) {
	if s.LocalAddr().Network() != "unix" {
		return 0, false // The option's number means something else to TCP.
	}
	_ = s.handle.Control(func(fd uintptr) {
		if peer, err := unix.GetsockoptXucred(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERCRED); err == nil {
			user, known = int(peer.Uid), true
		}
	})
	return user, known
}
