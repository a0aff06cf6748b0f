package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"net"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/startup"
)

// secure starts TLS, unless cfg is nil.
func secure(ctx context.Context, h *conninfo.Host, raw net.Conn, cfg *tls.Config) (net.Conn, error) {
	if cfg == nil {
		return raw, nil
	}
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	if h.Config.SSLNegotiation != "direct" {
		if err := startup.AskForTLS(raw); err != nil {
			return nil, err
		}
	}
	secured, err := tlsClient(*h.Config, newRecordConn(raw), cfg)
	if err != nil {
		return nil, err
	}
	return secured, secured.Handshake()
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
