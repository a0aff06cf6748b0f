package proxy

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/pgpress/pgpress/internal/startup"
)

// secure starts TLS, unless cfg is nil. It closes raw if ctx ends first.
func (u *Upstream) secure(ctx context.Context, raw net.Conn, cfg *tls.Config) (net.Conn, error) {
	if cfg == nil {
		return raw, nil
	}
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	defer stop()
	if !u.DirectTLS {
		if err := startup.AskForTLS(raw); err != nil {
			return nil, err
		}
	}
	secured := tls.Client(newRecordConn(raw), cfg)
	return secured, secured.Handshake()
}
