package startup

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
)

// ErrTLSDeclined is the error for a server that answers an SSLRequest with no.
var ErrTLSDeclined = errors.New("the server does not offer TLS")

// AskForTLS sends an SSLRequest, and returns nil if the handshake may begin.
func AskForTLS(raw io.ReadWriter) error {
	if _, err := raw.Write(Request(SSLRequest)); err != nil {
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
		return ErrTLSDeclined
	}
	return fmt.Errorf("the server answered the request for TLS with %q", answer[0])
}

// RequestTLS asks for TLS and shakes hands. It closes raw if ctx ends first.
func RequestTLS(ctx context.Context, raw net.Conn, cfg *tls.Config) (*tls.Conn, error) {
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	if err := AskForTLS(raw); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	secured := tls.Client(raw, cfg)
	return secured, secured.HandshakeContext(ctx)
}
