package proxy

import (
	"net"

	"golang.org/x/sys/unix"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/sockdiag"
)

func stateOfPeer(fd uintptr) peerState {
	switch events := poll(fd, unix.POLLRDHUP); {
	case events&unix.POLLERR != 0:
		return peerFailed
	case events&unix.POLLHUP != 0:
		return peerClosed
	case events&unix.POLLRDHUP != 0:
		return peerFinished
	}
	return peerOpen
}

func queuedOutput(fd uintptr) int {
	n, _ := unix.IoctlGetUint32(int(fd), unix.SIOCOUTQ)
	return int(n)
}

func isDisconnected(fd uintptr) bool {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	return err != nil || info.State == unix.BPF_TCP_CLOSE
}

// localPeerHasFinished looks up the other end of a TCP connection, if that is
// on this host, and reports whether it has a FIN to deliver.
//
// A backend that is terminated while it is blocked in a write exits without a
// word, and its FIN waits behind the rows that it left with the system. Nothing
// on the wire shows that. Sending it a message would provoke a reset, but that
// destroys those rows, and a live backend would stop its idle timeouts.
func localPeerHasFinished(local, remote net.Addr) bool {
	here, isTCP := local.(*net.TCPAddr)
	there, _ := remote.(*net.TCPAddr)
	if !isTCP || there == nil {
		return false
	}
	peer, _ := sockdiag.Lookup(there.AddrPort(), here.AddrPort()) // One on another host has no state.
	switch peer.State {
	case unix.BPF_TCP_FIN_WAIT1, unix.BPF_TCP_CLOSING, unix.BPF_TCP_LAST_ACK:
		return true
	}
	return false
}
