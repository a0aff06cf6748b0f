package proxy

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// handshakeGrace outlasts a round trip on a slow link.
	handshakeGrace = 500 * time.Millisecond
	// lateArrival is the end of handshakeGrace, by which the handshakes from before it are over.
	lateArrival = 100 * time.Millisecond
	// queueGrace is the time to accept a connection that is known to be waiting.
	queueGrace = 10 * time.Millisecond
)

// A sharedListener has SO_REUSEPORT. Linux assigns a connection to one of the
// port's listeners at its SYN, and resets it if that listener closes before
// accepting it. So this listener first steers new connections to another, then
// takes those that it has been assigned, and only then closes.
//
// Linux steers by a listener's place among the port's, and does not tell a
// listener its own. The older of two is in the first place, so this one steers to
// the second. If connections keep coming, it is there itself, and steers to the first.
type sharedListener struct {
	*net.TCPListener
	handle syscall.RawConn

	// Only Accept uses these.
	acceptedAt   time.Time
	steeredAgain bool
}

const firstPlace, secondPlace = 0, 1

func listenShared(address string) (net.Listener, error) {
	cfg := net.ListenConfig{Control: func(_, _ string, handle syscall.RawConn) error {
		return control(handle, func(fd int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) })
	}}
	cfg.SetMultipathTCP(false) // Such a socket cannot steer.
	ln, err := cfg.Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
	}
	shared := &sharedListener{TCPListener: ln.(*net.TCPListener)}
	shared.handle, _ = shared.SyscallConn() // It fails only for a nil listener.
	return shared, nil
}

// retire makes Accept close the listener once no connection depends on it.
func (l *sharedListener) retire() error { return l.steerTo(secondPlace) }

// steerTo sends the port's new connections to one listener, if there is one in
// that place, and gives the handshakes that have begun their time.
func (l *sharedListener) steerTo(place uint32) error {
	program := &unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: place}}
	err := control(l.handle, func(fd int) error {
		return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_REUSEPORT_CBPF, program)
	})
	return errors.Join(err, l.SetDeadline(time.Now().Add(handshakeGrace)))
}

func (l *sharedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.TCPListener.Accept()
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			l.acceptedAt = time.Now()
			return conn, err
		}
		if !l.extendGrace() {
			return nil, cmp.Or(l.Close(), net.ErrClosed)
		}
	}
}

// extendGrace reports whether connections still depend on the retired listener.
func (l *sharedListener) extendGrace() bool {
	switch {
	case l.hasQueue():
		_ = l.SetDeadline(time.Now().Add(queueGrace))
	case time.Since(l.acceptedAt) < lateArrival && !l.steeredAgain:
		l.steeredAgain = true
		_ = l.steerTo(firstPlace) // retire has reported a system that cannot steer.
	default:
		return false
	}
	return true
}

func (l *sharedListener) hasQueue() (isQueued bool) {
	_ = l.handle.Control(func(fd uintptr) { isQueued = isReadable(fd) })
	return isQueued
}

func control(handle syscall.RawConn, set func(fd int) error) error {
	var setErr error
	err := handle.Control(func(fd uintptr) { setErr = set(int(fd)) })
	return cmp.Or(err, setErr)
}
