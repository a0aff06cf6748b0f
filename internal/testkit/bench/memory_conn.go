//go:build linux

package main

import (
	"bytes"
	"net"
	"os"
	"time"
)

// A memoryConn is one end of a connection through memory. Where a socket would
// wait for data, it times out at once.
type memoryConn struct{ in, out *bytes.Buffer }

func (c *memoryConn) Read(p []byte) (int, error) {
	if c.in.Len() == 0 {
		return 0, os.ErrDeadlineExceeded
	}
	return c.in.Read(p)
}

func (c *memoryConn) Write(p []byte) (int, error) { return c.out.Write(p) }

func (*memoryConn) Close() error                     { return nil }
func (*memoryConn) LocalAddr() net.Addr              { return new(net.TCPAddr) }
func (*memoryConn) RemoteAddr() net.Addr             { return new(net.TCPAddr) }
func (*memoryConn) SetDeadline(time.Time) error      { return nil }
func (*memoryConn) SetReadDeadline(time.Time) error  { return nil }
func (*memoryConn) SetWriteDeadline(time.Time) error { return nil }
