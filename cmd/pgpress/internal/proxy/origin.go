package proxy

import (
	"bufio"
	"bytes"
	"net"
	"time"

	"github.com/pires/go-proxyproto"
)

// maxTextHeader is the longest PROXY header of version 1.
const maxTextHeader = 107

// nginx writes TCP6 if either address is of IPv6, and leaves the other as it is.
func init() { proxyproto.V1AcceptIPv4InTCP6 = true }

// An origin is where a connection comes from.
type origin struct {
	// client is nil if a balancer has named none, as in a health check.
	client net.Addr
	// balancer is nil unless the peer is one of the Config's Balancers.
	balancer net.Addr
}

// addr is the address by which the connection is judged and logged.
func (o origin) addr() net.Addr {
	if o.client == nil {
		return o.balancer
	}
	return o.client
}

// isLocal reports whether the client is on this host. Loopback in a header
// means the balancer's host, which may be another.
func (o origin) isLocal() bool {
	return isLocal(o.client) && (o.balancer == nil || isLocal(o.balancer))
}

func isLocal(addr net.Addr) bool {
	switch addr := addr.(type) {
	case *net.TCPAddr:
		return addr.IP.IsLoopback()
	case *net.UnixAddr:
		return true
	}
	return false
}

// isAllowedBy leaves the clients of our own Unix socket to its file's permissions.
func (o origin) isAllowedBy(allow *Networks) bool {
	_, isUnix := o.client.(*net.UnixAddr)
	return allow.isEmpty() || isUnix && o.balancer == nil || allow.contains(o.addr())
}

func (p *Proxy) originOf(conn net.Conn) origin {
	if p.cfg.Balancers.contains(conn.RemoteAddr()) {
		return origin{balancer: conn.RemoteAddr()}
	}
	return origin{client: conn.RemoteAddr()}
}

// readHeader takes the PROXY header that a balancer must send, and that nobody else may.
func (s *session) readHeader() *ending {
	in := bufio.NewReaderSize(s.clientSocket, maxTextHeader)
	defer func() {
		rest, _ := in.Peek(in.Buffered())
		s.clientSocket.unread(rest)
	}()
	// Every packet that can open a connection is longer than this.
	start, err := in.Peek(len(proxyproto.SIGV1))
	if err != nil {
		return fromNewClient(err)
	}
	isText := bytes.Equal(start, proxyproto.SIGV1)
	hasHeader := isText || bytes.HasPrefix(proxyproto.SIGV2, start)
	switch isBalancer := s.origin.balancer != nil; {
	case !hasHeader && !isBalancer:
		return nil
	case !hasHeader:
		return errNoHeader
	case !isBalancer:
		return errStrangersHeader
	}
	if isText {
		if err := bufferLine(in); err != nil {
			return fromNewClient(err)
		}
	}
	header, err := proxyproto.Read(in)
	if err != nil && time.Now().After(s.loginDeadline()) {
		return errTimedOut // proxyproto does not always keep the cause.
	}
	if err != nil {
		return errViolation("pgpress cannot read the PROXY header: %v", err)
	}
	if header.Command.IsProxy() && header.TransportProtocol.IsStream() {
		s.origin.client = header.SourceAddr
	}
	return nil
}

// bufferLine waits for a whole line or a full buffer, because proxyproto refuses
// a line that arrives in pieces.
func bufferLine(in *bufio.Reader) error {
	for size := 1; size <= in.Size(); size++ {
		line, err := in.Peek(size)
		if err != nil || line[size-1] == '\n' {
			return err
		}
	}
	return nil
}
