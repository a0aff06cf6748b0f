package proxy

import (
	"encoding/binary"
	"net"

	"golang.org/x/sys/unix"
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
	switch tcpState(there, here) {
	case unix.BPF_TCP_FIN_WAIT1, unix.BPF_TCP_CLOSING, unix.BPF_TCP_LAST_ACK:
		return true
	}
	return false
}

// A diagRequest is a netlink header and the inet_diag_req_v2 of sock_diag(7).
type diagRequest struct {
	Header           unix.NlMsghdr
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	FromPort, ToPort [2]byte // big-endian
	From, To         [16]byte
	Interface        uint32
	Cookie           uint64
}

// A diagReply is a netlink header and the start of an inet_diag_msg.
type diagReply struct {
	Header        unix.NlMsghdr
	Family, State uint8
}

func newDiagRequest(from, to *net.TCPAddr) diagRequest {
	const anyState, anyCookie = 1<<32 - 1, 1<<64 - 1
	r := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: anyState, Cookie: anyCookie}
	r.Header = unix.NlMsghdr{Len: uint32(binary.Size(r)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if from.IP.To4() != nil {
		r.Family = unix.AF_INET
	}
	copy(r.From[:], from.AddrPort().Addr().Unmap().AsSlice())
	copy(r.To[:], to.AddrPort().Addr().Unmap().AsSlice())
	binary.BigEndian.PutUint16(r.FromPort[:], uint16(from.Port))
	binary.BigEndian.PutUint16(r.ToPort[:], uint16(to.Port))
	return r
}

// tcpState returns the state of this host's socket with the given addresses, or
// zero if there is none or the system does not tell.
func tcpState(from, to *net.TCPAddr) uint8 {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	packet, _ := binary.Append(nil, binary.NativeEndian, newDiagRequest(from, to)) // Its size is fixed.
	if _, err := unix.Write(fd, packet); err != nil {
		return 0
	}
	// The kernel has answered by the time that Write returns.
	if _, err := unix.Read(fd, packet); err != nil {
		return 0
	}
	var reply diagReply
	if _, err := binary.Decode(packet, binary.NativeEndian, &reply); err != nil || reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return 0
	}
	return reply.State
}
