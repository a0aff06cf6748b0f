package proxy

import (
	"bufio"
	"encoding/binary"
	"net"
)

const recordHeaderSize = 5

// A recordConn lies beneath TLS, and ends each Read with the record. Otherwise
// crypto/tls reads ahead during a large result, and grows further the buffer
// that it keeps for as long as the connection lasts.
type recordConn struct {
	net.Conn
	in   *bufio.Reader
	left int // of the current record
}

func newRecordConn(raw net.Conn) *recordConn {
	return &recordConn{Conn: raw, in: bufio.NewReaderSize(raw, idleSize)}
}

func (c *recordConn) Read(p []byte) (int, error) {
	if c.left == 0 {
		header, err := c.in.Peek(recordHeaderSize)
		if err != nil {
			return 0, err
		}
		c.left = recordHeaderSize + int(binary.BigEndian.Uint16(header[3:]))
	}
	n, err := c.in.Read(p[:min(len(p), c.left)])
	c.left -= n
	return n, err
}

// NetConn lets the sender find the socket, whose queue it keeps short.
func (c *recordConn) NetConn() net.Conn { return c.Conn }
