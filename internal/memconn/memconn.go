// Package memconn joins the two ends of a connection in memory, so that one goroutine
// can drive both and count what a network would carry.
package memconn

import (
	"bytes"
	"net"
	"os"
	"time"
)

// New returns a connection that reads from in and writes to out. It never blocks,
// and so needs no deadlines.
func New(in, out *bytes.Buffer) net.Conn { return &conn{in, out} }

type conn struct{ in, out *bytes.Buffer }

// Read reports a timeout in place of waiting, since pgwire resumes after one.
func (c *conn) Read(p []byte) (int, error) {
	if c.in.Len() == 0 {
		return 0, os.ErrDeadlineExceeded
	}
	return c.in.Read(p)
}

func (c *conn) Write(p []byte) (int, error)    { return c.out.Write(p) }
func (*conn) Close() error                     { return nil }
func (*conn) LocalAddr() net.Addr              { return &net.UnixAddr{Name: "memory"} }
func (c *conn) RemoteAddr() net.Addr           { return c.LocalAddr() }
func (*conn) SetDeadline(time.Time) error      { return nil }
func (*conn) SetReadDeadline(time.Time) error  { return nil }
func (*conn) SetWriteDeadline(time.Time) error { return nil }
