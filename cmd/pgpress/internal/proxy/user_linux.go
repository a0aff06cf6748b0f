package proxy

import (
	"net"

	"golang.org/x/sys/unix"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/sockdiag"
)

// peerUser returns the operating-system user at the other end, which must be on this host.
func (s *socket) peerUser() (user int, known bool) {
	here, _ := s.LocalAddr().(*net.TCPAddr)
	if there, isTCP := s.RemoteAddr().(*net.TCPAddr); isTCP {
		// A socket that its process has closed has no inode, and may pass for root's.
		peer, err := sockdiag.Lookup(there.AddrPort(), here.AddrPort())
		return int(peer.UID), err == nil && peer.Inode != 0
	}
	_ = s.handle.Control(func(fd uintptr) {
		if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			user, known = int(peer.Uid), true
		}
	})
	return user, known
}
