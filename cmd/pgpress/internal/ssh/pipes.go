package ssh

import (
	"io"
	"net"
	"net/http"
	"sync"
)

// onlyHTTP2 is spoken without TLS, since ssh encrypts.
func onlyHTTP2() *http.Protocols {
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	return protocols
}

// joinPipes makes one connection of a process's two pipes. It calls ended when
// no more input will be read.
func joinPipes(in io.Reader, out io.WriteCloser, ended func()) net.Conn {
	conn, pipes := net.Pipe()
	// Whoever uses the connection learns of a failure when it closes.
	go func() {
		_, _ = io.Copy(pipes, in)
		pipes.Close()
		ended()
	}()
	go func() {
		_, _ = io.Copy(out, pipes)
		pipes.Close()
		out.Close()
	}()
	return conn
}

// A handoff is a listener whose connections come from within the process.
type handoff struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newHandoff() *handoff {
	return &handoff{conns: make(chan net.Conn), closed: make(chan struct{})}
}

// give waits until the connection is accepted, or closes it if it never will be.
func (h *handoff) give(conn net.Conn) {
	select {
	case h.conns <- conn:
	case <-h.closed:
		conn.Close()
	}
}

func (h *handoff) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *handoff) Close() error {
	h.once.Do(func() { close(h.closed) })
	return nil
}

func (*handoff) Addr() net.Addr { return &net.UnixAddr{Net: "unix", Name: "ssh"} }
