package pgwire

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/pgpress/pgpress/internal/startup"
)

// A Dialer makes connections that are wrapped by [Client]. It fits lib/pq's
// Connector.Dialer and any driver that takes a dial function. The zero Dialer
// prefers compression and does not encrypt.
type Dialer struct {
	// Config is given to [Client]. It may be nil.
	Config *ClientConfig
	// TLS makes the Dialer encrypt, and fail if the server will not. Give the
	// driver sslmode=disable, since TLS of its own would hide the protocol. An
	// empty ServerName means the host that is dialled.
	TLS *tls.Config
	// Net makes the connection itself.
	Net net.Dialer
}

// Dial is DialContext without a context.
func (d *Dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

// DialTimeout is DialContext with a time limit.
func (d *Dialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return d.DialContext(ctx, network, address)
}

// DialContext connects to a server and returns a [*Conn]. Like libpq, it does
// not use TLS on a Unix socket.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	raw, err := d.Net.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if d.TLS == nil || network == "unix" {
		return Client(raw, d.Config), nil
	}
	cfg := d.TLS
	if cfg.ServerName == "" {
		cfg = cfg.Clone()
		cfg.ServerName, _, _ = net.SplitHostPort(address)
	}
	secured, err := startup.RequestTLS(ctx, raw, cfg)
	if err != nil {
		_ = raw.Close()
		return nil, fmt.Errorf("TLS with %s: %w", address, err)
	}
	return Client(secured, d.Config), nil
}
