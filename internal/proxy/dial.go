package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/startup"
)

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
		p.keepAlive(raw)
		conn, err := secure(dialCtx, h, raw, ways[0])
		if ways = ways[1:]; errors.Is(err, startup.ErrTLSDeclined) && len(ways) > 0 {
			conn, ways, err = raw, nil, nil // sslmode=prefer goes on in the clear.
		}
		if err == nil {
			deadline, _ := ctx.Deadline()
			_ = raw.SetDeadline(deadline)
			return newUpstreamConn(p.aborted, raw, conn), ways, nil
		}
		if _ = raw.Close(); dialCtx.Err() != nil {
			return nil, nil, fmt.Errorf("TLS with %s: no answer in time", h.Address)
		} else if len(ways) == 0 {
			return nil, nil, fmt.Errorf("TLS with %s: %w", h.Address, err)
		}
	}
}

// secure starts TLS, unless cfg is nil.
func secure(ctx context.Context, h *conninfo.Host, raw net.Conn, cfg *tls.Config) (net.Conn, error) {
	if cfg == nil {
		return raw, nil
	}
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	if h.Config.SSLNegotiation != "direct" {
		if err := requestTLS(raw); err != nil {
			return nil, err
		}
	}
	secured, err := tlsClient(*h.Config, newRecordConn(raw), cfg)
	if err != nil {
		return nil, err
	}
	return secured, secured.Handshake()
}

func requestTLS(raw net.Conn) error {
	if _, err := raw.Write(startup.Request(startup.SSLRequest)); err != nil {
		return err
	}
	var answer [1]byte
	if _, err := io.ReadFull(raw, answer[:]); err != nil {
		return err
	}
	switch answer[0] {
	case 'S':
		return nil
	case 'N':
		return startup.ErrTLSDeclined
	}
	return fmt.Errorf("the server answered the request with %q", answer[0])
}

// tlsClient is tls.Client with the connection string's client certificate.
// pgconn keeps that to itself until it connects, so this lets it "connect" over
// raw and takes the result away before any I/O.
func tlsClient(config pgconn.Config, raw net.Conn, cfg *tls.Config) (secured *tls.Conn, err error) {
	config.Host, config.TLSConfig, config.Fallbacks, config.SSLNegotiation = "upstream", cfg, nil, "direct"
	config.LookupFunc = func(_ context.Context, name string) ([]string, error) { return []string{name}, nil }
	config.DialFunc = func(context.Context, string, string) (net.Conn, error) { return raw, nil }
	config.AfterNetConnect = func(_ context.Context, _ *pgconn.Config, conn net.Conn) (net.Conn, error) {
		secured, _ = conn.(*tls.Conn)
		return unclosable{conn}, errors.New("the connection has been taken over")
	}
	if _, err = pgconn.ConnectConfig(context.Background(), &config); secured == nil {
		return nil, err
	}
	return secured, nil
}

type unclosable struct{ net.Conn }

func (unclosable) Close() error { return nil }
