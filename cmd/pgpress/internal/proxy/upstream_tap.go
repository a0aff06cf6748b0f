package proxy

import (
	"net"
	"time"
)

// An Observer follows one session's leg to the upstream, inside any TLS. Its
// methods may be called concurrently, and must not keep their bytes.
type Observer interface {
	// ToServer is given each batch before it is sent.
	ToServer(p []byte)
	// ToClient is given what has arrived, and how long the proxy waited for it.
	ToClient(p []byte, waited time.Duration)
	// Close ends the session. Other calls may still be under way.
	Close()
}

// A Leg describes a connection to the upstream before its startup packet.
type Leg struct {
	IsLocal bool
	// The bytes that a direct connection spends on TLS's handshake, or zero in the clear.
	HandshakeToClient, HandshakeToServer int64
}

func (c *upstreamConn) describe() Leg {
	leg := Leg{IsLocal: isLocal(c.RemoteAddr())}
	if c.hasTLS() {
		correction := c.handshakeCorrection()
		leg.HandshakeToClient = c.socket.received.bytes.Load() + correction.ToClient.Plain
		leg.HandshakeToServer = c.socket.sent.bytes.Load() + correction.ToServer.Plain
	}
	return leg
}

// A tappedStream shows its traffic to an Observer.
type tappedStream struct {
	stream
	observer Observer
}

func (s *tappedStream) Read(p []byte) (int, error) {
	began := time.Now()
	n, err := s.stream.Read(p)
	if n > 0 {
		s.observer.ToClient(p[:n], time.Since(began))
	}
	return n, err
}

func (s *tappedStream) Write(p []byte) (int, error) {
	s.observer.ToServer(p)
	return s.stream.Write(p)
}

// NetConn lets pgwire find the socket.
func (s *tappedStream) NetConn() net.Conn { return s.stream }

func (s *tappedStream) Close() error {
	s.observer.Close()
	return s.stream.Close()
}
