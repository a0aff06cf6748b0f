package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/pgwire"
)

// In this file, an error that is an *ending is a server's refusal. Any other
// error means that the server could not be reached.

// refusedWith reports whether err is a refusal with the given SQLSTATE.
func refusedWith(err error, code string) bool {
	var refusal *ending
	return errors.As(err, &refusal) && refusal.reason.Code == code
}

// open returns a connection to the first server that will consider the client's login.
// Like libpq it passes over servers that are unreachable, silent, starting up or shutting down.
func (l *login) open(ctx context.Context) (*upstreamConn, *ending) {
	p := l.proxy
	upstream := p.upstream.Load()
	var causes []string
	var notNow *ending
	for _, host := range upstream.hostsFor(l.client.LocalAddr()) {
		servers, err := p.resolve(ctx, host)
		if err != nil {
			causes = append(causes, err.Error())
		}
		for _, server := range upstream.InOrder(servers) {
			conn, err := l.openOn(ctx, server)
			var refusal *ending
			switch {
			case err == nil:
				return conn, nil
			case !errors.As(err, &refusal):
				causes = append(causes, err.Error())
			case refusal.reason.Code == sqlstate.CannotConnectNow:
				notNow = refusal
			default:
				return nil, refusal
			}
		}
	}
	return nil, cmp.Or(notNow, errUpstreamDown(errors.New(strings.Join(causes, "; "))))
}

func (p *Proxy) dialTimeout() time.Duration {
	return cmp.Or(p.upstream.Load().ConnectTimeout, p.cfg.DialTimeout)
}

func (p *Proxy) resolve(ctx context.Context, host *conninfo.Host) ([]*conninfo.Host, error) {
	ctx, cancel := context.WithTimeout(ctx, p.dialTimeout())
	defer cancel()
	return host.Resolve(ctx)
}

// openOn makes sslmode's second attempt only if pg_hba.conf refuses the first.
// No other refusal may turn into a connection without TLS.
func (l *login) openOn(ctx context.Context, h *conninfo.Host) (*upstreamConn, error) {
	answerBy := l.proxy.answerDeadline()
	last := l.proxy.precedents.load(l.kind(h))
	// Whether the server asks this user for a password, in the clear and with TLS.
	challenges := map[bool]bool{last.hadTLS: last.wasChallenged && hasEverydaySettings(l.startup)}
	var refusal error
	for attempts := l.attemptsFor(h, last); len(attempts) > 0; {
		conn, rest, err := l.dial(ctx, h, attempts)
		if err != nil {
			return nil, cmp.Or(refusal, err)
		}
		if e := l.leg().check(conn); e != nil {
			l.discard(conn)
			return nil, joinRefusals(refusal, e)
		}
		mustAsk := l.distrust != nil && !challenges[conn.hasTLS()] && !isBare(l.startup)
		if mustAsk {
			err = conn.start(ctx, bare(l.startup).Packet(), answerBy)
		} else {
			l.wrap(conn)
			err = conn.start(ctx, l.withSettings().Packet(), answerBy)
		}
		if err == nil && !conn.isChallenged() && l.distrust != nil {
			err = l.distrust
			l.proxy.precedents.forget(l.kind(h))
		}
		switch {
		case err == nil && mustAsk:
			conn.hangUp()
			l.discard(conn)
			challenges[conn.hasTLS()] = true
			continue
		case err == nil:
			return conn, nil
		}
		l.discard(conn)
		if !refusedWith(err, sqlstate.InvalidAuthorizationSpecification) || errors.Is(err, l.distrust) && conn.hasTLS() {
			return nil, err
		}
		refusal = joinRefusals(refusal, err)
		attempts = rest
	}
	return nil, refusal
}

// wrap gives a connection what lies above its TLS.
func (l *login) wrap(conn *upstreamConn) {
	cfg := &l.proxy.cfg
	if tap := cfg.Upstream.Tap; tap != nil {
		conn.stream = &tappedStream{stream: conn.stream, observer: tap(conn.describe())}
	}
	if cfg.Role == Connect {
		conn.compressed = pgwire.Client(conn.stream, &pgwire.ClientConfig{
			Offer: l.offer, MergeCopyData: true, Budget: cfg.budget, Totals: cfg.totals, Trace: cfg.Trace,
		})
		conn.stream = conn.compressed
	}
}

// joinRefusals gives the reasons of both attempts, as libpq does, since either may be
// the one that the user can act on. first may be nil.
func joinRefusals(first, second error) error {
	var a, b *ending
	if !errors.As(first, &a) || !errors.As(second, &b) || a.reason.Message == b.reason.Message {
		return second
	}
	return errDenied(a.reason.Message+"; on sslmode's second attempt: "+b.reason.Message, cmp.Or(a.reason.Hint, b.reason.Hint))
}

// answerDeadline is when to give up on a server that has not answered the startup
// packet. It is zero for a lone host with no connect_timeout, since a database
// that is waking up may take longer than DialTimeout.
func (p *Proxy) answerDeadline() time.Time {
	if upstream := p.upstream.Load(); upstream.ConnectTimeout == 0 && len(upstream.Hosts) == 1 {
		return time.Time{}
	}
	return time.Now().Add(p.dialTimeout())
}

// dial connects to a host by the first of the attempts that works, and returns
// the attempts that are left. The connection has ctx's deadline.
func (s *session) dial(ctx context.Context, h *conninfo.Host, attempts []*tls.Config) (*upstreamConn, []*tls.Config, error) {
	p := s.proxy
	upstream := p.upstream.Load()
	if h.Remote != nil {
		// The far end sees to TLS and to the dial's timeout.
		raw, err := upstream.Tunnel.Dial(ctx, h.Remote.ForClient(s.clientHasTLS()))
		if err != nil {
			return nil, nil, err
		}
		raw = newSocket(raw)
		return newUpstreamConn(ctx, p.aborted, h, raw, raw), nil, nil
	}
	dialCtx, cancel := context.WithTimeout(ctx, p.dialTimeout())
	defer cancel()
	for {
		raw, err := upstream.Dialer(p.cfg.KeepAlive).DialContext(dialCtx, h.Network, h.Address)
		if err != nil {
			return nil, nil, err
		}
		raw = newSocket(raw)
		conn, err := upstream.secure(dialCtx, raw, attempts[0])
		attempts = attempts[1:]
		if errors.Is(err, startup.ErrTLSDeclined) && len(attempts) > 0 {
			return newUpstreamConn(ctx, p.aborted, h, raw, raw), nil, nil // sslmode=prefer goes on in the clear.
		}
		if err == nil {
			return newUpstreamConn(ctx, p.aborted, h, raw, conn), attempts, nil
		}
		_ = raw.Close()
		if dialCtx.Err() != nil {
			return nil, nil, fmt.Errorf("TLS with %s: no answer in time", h.Address)
		}
		if len(attempts) == 0 {
			return nil, nil, fmt.Errorf("TLS with %s: %w", h.Address, err)
		}
	}
}
