package measure

import (
	"bytes"
	"io"
	"net"
	"os"
	"time"
)

// A memoryConn is a net.Conn that never blocks, and so needs no deadlines.
type memoryConn struct {
	in  *bytes.Buffer
	out io.Writer
}

// Read reports a timeout in place of waiting, since pgwire resumes after one.
func (c *memoryConn) Read(p []byte) (int, error) {
	if c.in.Len() == 0 {
		return 0, os.ErrDeadlineExceeded
	}
	return c.in.Read(p)
}

func (c *memoryConn) Write(p []byte) (int, error)    { return c.out.Write(p) }
func (*memoryConn) Close() error                     { return nil }
func (*memoryConn) LocalAddr() net.Addr              { return &net.UnixAddr{Name: "memory"} }
func (c *memoryConn) RemoteAddr() net.Addr           { return c.LocalAddr() }
func (*memoryConn) SetDeadline(time.Time) error      { return nil }
func (*memoryConn) SetReadDeadline(time.Time) error  { return nil }
func (*memoryConn) SetWriteDeadline(time.Time) error { return nil }
