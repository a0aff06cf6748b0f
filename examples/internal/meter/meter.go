// Package meter counts bytes at the socket, below TLS and independently of pgpress's own statistics.
package meter

import (
	"context"
	"net"
	"sync/atomic"
)

// Meter counts what passes through the connections that it dials.
type Meter struct {
	Received, Sent atomic.Int64
}

// Dial fits pgconn.Config.DialFunc.
func (m *Meter) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	raw, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &conn{raw, m}, nil
}

type conn struct {
	net.Conn
	meter *Meter
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.meter.Received.Add(int64(n))
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.meter.Sent.Add(int64(n))
	return n, err
}
