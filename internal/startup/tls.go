package startup

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
)

// ErrTLSDeclined is the error for a server that answers an SSLRequest with no.
var ErrTLSDeclined = errors.New("the server does not offer TLS")

// RequestTLS sends an SSLRequest and shakes hands. It closes raw if ctx ends first.
func RequestTLS(ctx context.Context, raw net.Conn, cfg *tls.Config) (*tls.Conn, error) {
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	var answer [1]byte
	_, err := raw.Write(Request(SSLRequest))
	if err == nil {
		_, err = io.ReadFull(raw, answer[:])
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	case answer[0] != 'S':
		return nil, ErrTLSDeclined
	}
	secured := tls.Client(raw, cfg)
	return secured, secured.HandshakeContext(ctx)
}
