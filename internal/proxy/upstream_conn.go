package proxy

import (
	"context"
	"errors"
	"net"
	"strings"

	"github.com/pgpress/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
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
	raw         net.Conn
	hasTLS      bool
	ignoreAbort func() bool
	ahead       []message // read while the host was being chosen
}

func newUpstreamConn(aborted context.Context, raw, conn net.Conn) *upstreamConn {
	c := &upstreamConn{stream: conn.(stream), raw: raw, hasTLS: conn != raw}
	c.ignoreAbort = context.AfterFunc(aborted, c.interrupt)
	return c
}

// interrupt fails all reads and writes, without waiting for anything.
func (c *upstreamConn) interrupt() { _ = c.raw.Close() }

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

// open returns a connection to the first host that will consider a login. Like
// libpq it passes over those that are unreachable, starting up or shutting down.
func (p *Proxy) open(ctx context.Context, packet startup.Packet) (*upstreamConn, *ending) {
	var causes []string
	var notNow *ending
	for _, h := range p.upstream.Load().Hosts {
		conn, refusal, err := p.openOn(ctx, h, packet)
		switch {
		case err != nil:
			causes = append(causes, err.Error())
		case refusal != nil && refusal.reason.Code == cannotConnectNow:
			notNow = refusal
		default:
			return conn, refusal
		}
	}
	if notNow != nil {
		return nil, notNow
	}
	return nil, errUpstreamDown(errors.New(strings.Join(causes, "; ")))
}

// openOn tries sslmode's other way only if pg_hba.conf refuses the first. No
// other refusal may turn into a connection without TLS.
func (p *Proxy) openOn(ctx context.Context, h *conninfo.Host, packet startup.Packet) (_ *upstreamConn, refusal *ending, _ error) {
	for ways := h.Ways; len(ways) > 0; {
		conn, rest, err := p.dial(ctx, h, ways)
		if err != nil && refusal == nil {
			return nil, nil, err
		} else if err != nil {
			break
		}
		if p.cfg.Role == Connect {
			conn.stream = pgwire.Client(conn.stream, &pgwire.ClientConfig{Offer: p.cfg.Offer, MergeCopyData: true, Trace: p.cfg.Trace})
		}
		if refusal = conn.start(packet); refusal == nil {
			return conn, nil, nil
		}
		if _ = conn.Close(); refusal.reason.Code != sqlstate.InvalidAuthorizationSpecification {
			break
		}
		ways = rest
	}
	return nil, refusal, nil
}
