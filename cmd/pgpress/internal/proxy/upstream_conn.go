package proxy

import (
	"context"
	"net"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
)

// A stream is a connection that can be half closed, as those of net,
// crypto/tls and pgwire all can.
type stream interface {
	net.Conn
	CloseWrite() error
}

// An upstreamConn is a session's leg to the upstream.
type upstreamConn struct {
	stream
	host        *conninfo.Host
	socket      *socket
	hasTLS      bool
	ignoreAbort func() bool
	ahead       []message // read while the host was being chosen
}

func newUpstreamConn(aborted context.Context, host *conninfo.Host, raw, conn net.Conn) *upstreamConn {
	c := &upstreamConn{stream: conn.(stream), host: host, socket: raw.(*socket), hasTLS: conn != raw}
	c.ignoreAbort = context.AfterFunc(aborted, c.interrupt)
	return c
}

// interrupt fails all reads and writes, without waiting for anything.
func (c *upstreamConn) interrupt() {
	c.socket.resetIfBacklogged()
	_ = c.socket.Close()
}

func (c *upstreamConn) Close() error {
	c.ignoreAbort()
	return c.stream.Close()
}

// next returns the next message of the login.
func (c *upstreamConn) next() (message, error) {
	if len(c.ahead) == 0 {
		c.ahead = nil
		return readMessage(c, maxGreetingSize)
	}
	m := c.ahead[0]
	c.ahead = c.ahead[1:]
	return m, nil
}

// preliminary lists what may come before the upstream's first verdict.
var preliminary = wire.Only(wire.NegotiateProtocolVersion, wire.NoticeResponse)

const maxPreliminaries = 16

// start sends the startup packet, and reads ahead to see whether it is refused.
func (c *upstreamConn) start(packet startup.Packet) *ending {
	if _, err := c.Write(packet); err != nil {
		return fromUpstream(err)
	}
	for range maxPreliminaries {
		m, err := readMessage(c, maxGreetingSize)
		if err != nil {
			return fromUpstream(err)
		} else if m.kind() == wire.ErrorResponse {
			return rejection(m)
		}
		if c.ahead = append(c.ahead, m); !preliminary[m.kind()] {
			break
		}
	}
	return nil
}
