package proxy

import (
	"cmp"
	"crypto/mlkem"
	"crypto/tls"
	"sync/atomic"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/ssh"
	"github.com/pgpress/pgpress/pgwire"
)

// Bytes compares what the compressed leg carried with what a direct connection, encrypted
// alike, would have. Both count all that lies above TCP.
type Bytes struct{ Plain, Wire int64 }

func (b Bytes) plus(other Bytes) Bytes { return Bytes{b.Plain + other.Plain, b.Wire + other.Wire} }

// SavedPercent is how much less crossed the wire. It may be negative.
func (b Bytes) SavedPercent() float64 {
	if b.Plain == 0 {
		return 0
	}
	return 100 * float64(b.Plain-b.Wire) / float64(b.Plain)
}

// Traffic is the Bytes of each direction.
type Traffic struct{ ToClient, ToServer Bytes }

// Both adds up the two directions.
func (t Traffic) Both() Bytes { return t.ToClient.plus(t.ToServer) }

func (t Traffic) plus(other Traffic) Traffic {
	return Traffic{t.ToClient.plus(other.ToClient), t.ToServer.plus(other.ToServer)}
}

// A clientConn is a session's leg to its client. It counts the plain protocol, which
// has none of pgpress's own negotiation.
type clientConn struct {
	*pgwire.Conn
	read, written atomic.Int64
}

func (c *clientConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read.Add(int64(n))
	return n, err
}

func (c *clientConn) Write(p []byte) (int, error) {
	c.written.Add(int64(len(p)))
	return c.Conn.Write(p)
}

// stats describes the compressed leg, inside any TLS.
func (s *session) stats() pgwire.Stats {
	if s.proxy.cfg.Role == Serve {
		return s.client.Stats()
	}
	return s.upstream.compressed.Stats()
}

// traffic may be called from any goroutine once the client has logged in.
func (s *session) traffic() Traffic {
	toClient, toServer := s.client.written.Load(), s.client.read.Load()
	switch {
	case s.proxy.cfg.Role == Serve:
		stats := s.stats()
		return Traffic{
			ToClient: compare(toClient, stats.Sent, &s.clientSocket.sent),
			ToServer: compare(toServer, stats.Received, &s.clientSocket.received),
		}.plus(handshakeCorrection(s.client.ConnectionState()))
	case s.upstream == nil:
		return s.detours
	case s.upstream.host.Remote != nil:
		return Traffic{
			ToClient: Bytes{toClient, throughSSH(&s.upstream.socket.received)},
			ToServer: Bytes{toServer, throughSSH(&s.upstream.socket.sent)},
		}.plus(s.detours)
	}
	stats := s.stats()
	return Traffic{
		ToClient: compare(toClient, stats.Received, &s.upstream.socket.received),
		ToServer: compare(toServer, stats.Sent, &s.upstream.socket.sent),
	}.plus(s.upstream.handshakeCorrection()).plus(s.detours)
}

// compare counts what TLS added on both sides, since a direct connection has the same
// handshake, and also a record for each request and each reply.
func compare(plain int64, inside pgwire.Traffic, socket *tally) Bytes {
	wire := socket.bytes.Load()
	return Bytes{Plain: plain + max(wire-inside.WireBytes, 0), Wire: wire}
}

func throughSSH(socket *tally) int64 { return socket.bytes.Load() + ssh.Framing*socket.calls.Load() }

// handshakeCorrection is what a direct connection's handshake has beyond one between two Go programs.
// libpq and PostgreSQL mostly send no post-quantum keys, and need a second round to agree on a curve.
func handshakeCorrection(state tls.ConnectionState) Traffic {
	const retryToClient, retryToServer = 300, 420
	if state.CurveID != tls.X25519MLKEM768 {
		return Traffic{}
	}
	return Traffic{
		ToClient: Bytes{Plain: retryToClient - mlkem.CiphertextSize768},
		ToServer: Bytes{Plain: retryToServer - mlkem.EncapsulationKeySize768},
	}
}

func (c *upstreamConn) handshakeCorrection() Traffic {
	if !c.hasTLS() {
		return Traffic{}
	}
	// A server that has no use for our post-quantum key was sent it all the same.
	const libpqsLongerHello = 120
	return cmp.Or(handshakeCorrection(c.secured.ConnectionState()),
		Traffic{ToServer: Bytes{Plain: libpqsLongerHello - mlkem.EncapsulationKeySize768}})
}

// discard closes a connection on which the client will not log in.
func (s *session) discard(conn *upstreamConn) {
	_ = conn.Close()
	s.detours.ToClient.Wire += conn.socket.received.bytes.Load()
	s.detours.ToServer.Wire += conn.socket.sent.bytes.Load()
}
