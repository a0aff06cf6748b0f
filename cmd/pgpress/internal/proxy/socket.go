package proxy

import (
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pgpress/pgpress/internal/flow"
)

// A socket is the bottom of either leg, beneath TLS and compression. It tells
// what a net.Conn does not: whether input has arrived, whether output is
// moving, and whether a peer that nobody is reading from has gone.
type socket struct {
	systemConn
	handle syscall.RawConn
	ahead  []byte // what Read returns first

	noWait  atomic.Bool // Read fails rather than waits
	drained atomic.Bool // the latest Read took all that had arrived
	writers atomic.Int32

	sent, received tally
	window         *flow.Window // which stays open unless the leg carries records
}

// A tally counts one direction of a socket.
type tally struct{ bytes, calls atomic.Int64 }

func (f *tally) add(n int) {
	if n > 0 {
		f.bytes.Add(int64(n))
		f.calls.Add(1)
	}
}

// A systemConn is a TCP or a Unix connection.
type systemConn interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// A peerState is what the system knows of a socket's other end.
type peerState uint8

const (
	peerOpen     peerState = iota
	peerFinished           // it sends no more, but may still read
	peerClosed             // it neither sends nor reads
	peerFailed             // it has reset the connection, or stopped answering
)

// newClientSocket also sets the keepalives, which the dialer does for the other leg.
func (p *Proxy) newClientSocket(conn net.Conn) *socket {
	if tcp, ok := conn.(*net.TCPConn); ok {
		period := p.cfg.KeepAlive
		// Where the system lacks an option, its own keepalives remain.
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: period > 0, Idle: period, Interval: period})
	}
	return newSocket(conn)
}

func newSocket(conn net.Conn) *socket {
	s := &socket{systemConn: conn.(systemConn), window: flow.NewWindow()}
	s.window.PeerHasEnded = func() bool { return s.peerState() != peerOpen }
	_, s.window.IsShared = conn.(*net.UnixConn) // It may lead into ssh.
	s.handle, _ = s.SyscallConn()               // It fails only for a nil connection.
	return s
}

// Read reports a timeout in place of waiting while noWait is set, because TLS
// and pgwire can both resume after a timeout.
func (s *socket) Read(p []byte) (int, error) {
	if len(s.ahead) > 0 {
		n := copy(p, s.ahead)
		s.ahead = s.ahead[n:]
		return n, nil
	}
	if s.noWait.Load() && (s.drained.Load() || !s.hasInput()) {
		return 0, os.ErrDeadlineExceeded
	}
	s.window.NoteRead()
	n, err := s.systemConn.Read(p)
	s.window.NoteRead()
	s.drained.Store(n < len(p))
	s.received.add(n)
	return n, err
}

// unread gives back what was read in search of a PROXY header.
func (s *socket) unread(p []byte) { s.ahead = p }

func (s *socket) Write(p []byte) (int, error) {
	s.writers.Add(1)
	defer s.writers.Add(-1)
	n, err := s.systemConn.Write(p)
	s.sent.add(n)
	return n, err
}

// Window implements flow.Paced.
func (s *socket) Window() *flow.Window { return s.window }

// awaitWindow waits until the peer's user has taken enough of what was sent.
func (s *socket) awaitWindow() {
	if !s.window.IsOpen() {
		s.writers.Add(1)
		defer s.writers.Add(-1)
		s.window.Await()
	}
}

// awaitRoom waits until the system would take a large Write, or refuse it.
func (s *socket) awaitRoom() {
	s.writers.Add(1)
	defer s.writers.Add(-1)
	began := time.Now()
	_ = s.handle.Write(isWritable) // The Write that follows reports a failure.
	s.window.NoteWait(time.Since(began))
}

func (s *socket) hasRoom() bool { return s.window.IsOpen() && ask(s, isWritable) }

func (s *socket) hasInput() bool { return ask(s, isReadable) }

func (s *socket) isWriting() bool { return s.writers.Load() > 0 }

// queued is how many of the written bytes the peer has yet to take. It is zero
// where the system does not tell.
func (s *socket) queued() int { return ask(s, queuedOutput) }

// hasBacklog reports whether some output has not reached the peer. What is
// queued on a Unix socket has: it outlives this end.
func (s *socket) hasBacklog() bool {
	return s.isWriting() || s.LocalAddr().Network() == "tcp" && s.queued() > 0
}

// isDisconnected reports whether TCP has given up, or finished, sending.
func (s *socket) isDisconnected() bool { return ask(s, isDisconnected) }

func (s *socket) peerState() peerState { return ask(s, stateOfPeer) }

// peerHasEnded reports whether the peer has stopped sending for good, even if
// some of its data is still unread.
func (s *socket) peerHasEnded() bool {
	return s.peerState() != peerOpen || localPeerHasFinished(s.LocalAddr(), s.RemoteAddr())
}

// reset closes the connection so that the peer learns of it at once. An orderly
// close would wait in line behind the data that the peer is not reading.
func (s *socket) reset() {
	if tcp, ok := s.systemConn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = s.Close()
}

// resetIfBacklogged goes before a Close that must reach the peer.
func (s *socket) resetIfBacklogged() {
	if s.hasBacklog() {
		s.reset()
	}
}

// ask puts a question to the system. A closed socket gives the zero answer.
func ask[T any](s *socket, question func(fd uintptr) T) T {
	var answer T
	_ = s.handle.Control(func(fd uintptr) { answer = question(fd) })
	return answer
}
