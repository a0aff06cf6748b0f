package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/pgwire"
)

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
		case refusal != nil && refusal.reason.Code == sqlstate.CannotConnectNow:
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

// dial connects to a host in the first of the given ways that works, and
// returns the ways that are left. The connection has ctx's deadline.
func (p *Proxy) dial(ctx context.Context, h *conninfo.Host, ways []*tls.Config) (*upstreamConn, []*tls.Config, error) {
	dialCtx, cancel := context.WithTimeout(ctx, cmp.Or(h.Config.ConnectTimeout, p.cfg.DialTimeout))
	defer cancel()
	for {
		raw, err := new(net.Dialer).DialContext(dialCtx, h.Network, h.Address)
		if err != nil {
			return nil, nil, err
		}
		raw = p.newSocket(raw)
		conn, err := secure(dialCtx, h, raw, ways[0])
		if ways = ways[1:]; errors.Is(err, startup.ErrTLSDeclined) && len(ways) > 0 {
			conn, ways, err = raw, nil, nil // sslmode=prefer goes on in the clear.
		}
		if err == nil {
			deadline, _ := ctx.Deadline()
			_ = raw.SetDeadline(deadline)
			return newUpstreamConn(p.aborted, h, raw, conn), ways, nil
		}
		if _ = raw.Close(); dialCtx.Err() != nil {
			return nil, nil, fmt.Errorf("TLS with %s: no answer in time", h.Address)
		} else if len(ways) == 0 {
			return nil, nil, fmt.Errorf("TLS with %s: %w", h.Address, err)
		}
	}
}
