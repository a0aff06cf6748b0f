package pgwire

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/receive"
	"github.com/pgpress/pgpress/internal/startup"
)

// alpnProtocol must be negotiated when TLS starts without an SSLRequest.
const alpnProtocol = "postgresql"

func (s *server) answerEncryptionRequest(packet startup.Packet) error {
	s.requests++
	if s.requests > 2 { // one of each kind
		return format.Violation("too many requests for encryption")
	}
	switch secured := s.secured.Load() != nil; {
	case s.cfg.TLS == nil && !secured:
		s.handover = packet
		return nil
	case secured || packet.Code() == startup.GSSEncRequest:
		return s.answer('N')
	case len(s.early.Unread) > 0:
		return format.Violation("unencrypted data follows the SSLRequest")
	}
	if err := s.answer('S'); err != nil {
		return err
	}
	return s.handshake(s.raw)
}

func (s *server) answer(letter byte) error {
	s.out.mu.Lock()
	defer s.out.mu.Unlock()
	return s.writeOpaque([]byte{letter})
}

func (s *server) acceptDirectTLS() error {
	if s.cfg.TLS == nil && s.isStack {
		return format.Violation("the client began TLS, which the server does not offer")
	}
	if s.cfg.TLS == nil {
		s.innerServerEncrypts()
		return nil
	}
	hello := &receive.Input{Source: s.raw, Unread: slices.Clone(s.early.Take(len(s.early.Unread)))}
	if err := s.handshake(readingFrom{s.raw, hello}); err != nil {
		return err
	}
	if s.ConnectionState().NegotiatedProtocol != alpnProtocol {
		return format.Violation("direct TLS needs the ALPN protocol %s", alpnProtocol)
	}
	return nil
}

// readingFrom is a connection whose first bytes have been read already.
type readingFrom struct {
	net.Conn
	src io.Reader
}

func (c readingFrom) Read(p []byte) (int, error) { return c.src.Read(p) }

// NetConn lets the sender find the socket.
func (c readingFrom) NetConn() net.Conn { return c.Conn }

func (s *server) handshake(transport net.Conn) error {
	cfg := s.cfg.TLS
	if !slices.Contains(cfg.NextProtos, alpnProtocol) {
		cfg = cfg.Clone()
		cfg.NextProtos = append(slices.Clip(cfg.NextProtos), alpnProtocol)
	}
	secured := tls.Server(transport, cfg)
	if err := secured.Handshake(); err != nil {
		return fmt.Errorf("TLS handshake: %w", err)
	}
	s.out.mu.Lock()
	defer s.out.mu.Unlock()
	s.early.Source = secured
	s.socket.W = secured
	s.secured.Store(secured)
	return nil
}

func (s *server) innerServerEncrypts() {
	const reason = "the server encrypts the connection itself; give pgwire.Config its TLS configuration instead"
	s.log().Warn("cannot compress: " + reason)
	s.becomePipe(link.OwnTLS, reason)
}
