//go:build slow && unix

package e2e

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// A relay counts the bytes on one leg, so that no test takes pgpress's word for
// them. Its address stays the same when what is behind it restarts.
type relay struct {
	listener net.Listener
	target   atomic.Pointer[string]
	up, down atomic.Int64
	running  sync.WaitGroup

	mu    sync.Mutex
	conns map[net.Conn]struct{}
}

func newRelay(t *testing.T) *relay {
	listener, err := net.Listen("tcp", net.JoinHostPort(pgtest.Host, "0"))
	pgtest.Check(t, err)
	r := &relay{listener: listener, conns: map[net.Conn]struct{}{}}
	r.running.Go(r.accept)
	t.Cleanup(func() {
		listener.Close()
		r.cut()
		r.running.Wait()
	})
	return r
}

func (r *relay) addr() string { return r.listener.Addr().String() }

func (r *relay) pointAt(addr string) { r.target.Store(&addr) }

// cut breaks the connections that are open. New ones are still accepted.
func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for conn := range r.conns {
		conn.Close()
	}
}

func (r *relay) accept() {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		release := r.track(client)
		r.running.Go(func() {
			defer release()
			r.serve(client)
		})
	}
}

func (r *relay) track(conn net.Conn) (release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns[conn] = struct{}{}
	return func() {
		conn.Close()
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.conns, conn)
	}
}

func (r *relay) serve(client net.Conn) {
	server, err := net.Dial("tcp", *r.target.Load())
	if err != nil {
		return
	}
	defer r.track(server)()
	// A test that waits for a sender to stall must first fill every buffer on the way.
	const socketBuffer = 256 << 10
	for _, conn := range []*net.TCPConn{client.(*net.TCPConn), server.(*net.TCPConn)} {
		if errors.Join(conn.SetReadBuffer(socketBuffer), conn.SetWriteBuffer(socketBuffer)) != nil {
			return // the connection has been cut
		}
	}
	var both sync.WaitGroup
	both.Go(func() { pump(server, client, &r.up) })
	pump(client, server, &r.down)
	both.Wait()
}

// pump passes an orderly end on as a half-close, and a failure as a close.
func pump(dst, src net.Conn, count *atomic.Int64) {
	_, err := io.Copy(dst, io.TeeReader(src, counter{count}))
	if err == nil {
		err = dst.(*net.TCPConn).CloseWrite()
	}
	if err != nil {
		dst.Close()
	}
}

type counter struct{ *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}
