package sockdiag

import (
	"encoding/binary"
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"
)

// infoAttribute is INET_DIAG_INFO, which holds a tcp_info.
const infoAttribute = 2

// A request is a netlink header and an inet_diag_req_v2.
type request struct {
	Header                       unix.NlMsghdr
	Family, Protocol, Attributes uint8
	_                            uint8
	States                       uint32
	ID                           socketID
}

type socketID struct {
	LocalPort, RemotePort [2]byte // big-endian
	Local, Remote         [16]byte
	Interface             uint32
	Cookie                uint64
}

// A reply is a netlink header and an inet_diag_msg. Attributes follow it.
type reply struct {
	Header     unix.NlMsghdr
	_, State   uint8
	_          [2]byte
	ID         socketID
	_          [3]uint32
	UID, Inode uint32
}

// A tcpInfo is the start of a tcp_info.
type tcpInfo struct {
	_                         [120]byte
	BytesAcked, BytesReceived int64
}

func newRequest(local, remote netip.AddrPort) request {
	const anyState, anyCookie = 1<<32 - 1, 1<<64 - 1
	r := request{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, Attributes: 1 << (infoAttribute - 1), States: anyState}
	r.Header = unix.NlMsghdr{Len: uint32(binary.Size(r)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if local.Addr().Unmap().Is4() {
		r.Family = unix.AF_INET
	}
	copy(r.ID.Local[:], local.Addr().Unmap().AsSlice())
	copy(r.ID.Remote[:], remote.Addr().Unmap().AsSlice())
	binary.BigEndian.PutUint16(r.ID.LocalPort[:], local.Port())
	binary.BigEndian.PutUint16(r.ID.RemotePort[:], remote.Port())
	r.ID.Cookie = anyCookie
	return r
}

// Lookup returns the socket that has the given addresses.
func Lookup(local, remote netip.AddrPort) (Socket, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return Socket{}, err
	}
	defer unix.Close(fd)
	asked := newRequest(local, remote)
	packet, _ := binary.Append(nil, binary.NativeEndian, asked) // Its size is fixed.
	if _, err := unix.Write(fd, packet); err != nil {
		return Socket{}, err
	}
	// The kernel has answered by the time that Write returns.
	packet = make([]byte, 2048)
	size, err := unix.Read(fd, packet)
	if err != nil {
		return Socket{}, err
	}
	var r reply
	at, _ := binary.Decode(packet, binary.NativeEndian, &r)
	// For want of the connection, Linux gives a socket that listens on its port.
	if r.Header.Type != unix.SOCK_DIAG_BY_FAMILY || r.ID.RemotePort != asked.ID.RemotePort {
		return Socket{}, errors.New("this host has no such socket")
	}
	var info tcpInfo
	for at < size {
		var attribute unix.RtAttr
		header, _ := binary.Decode(packet[at:], binary.NativeEndian, &attribute)
		if attribute.Type == infoAttribute {
			_, _ = binary.Decode(packet[at+header:], binary.NativeEndian, &info) // Without it the counts are zero.
		}
		at += (max(int(attribute.Len), header) + unix.RTA_ALIGNTO - 1) &^ (unix.RTA_ALIGNTO - 1)
	}
	return Socket{State: r.State, UID: r.UID, Inode: r.Inode, Sent: info.BytesAcked, Received: info.BytesReceived}, nil
}
