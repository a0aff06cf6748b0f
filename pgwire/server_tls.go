package pgwire

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/pgpress/pgpress/internal/startup"
)

// alpnProtocol must be negotiated when TLS starts without an SSLRequest.
const alpnProtocol = "postgresql"

func (s *server) answerEncryptionRequest(packet startup.Packet) error {
	if s.requests++; s.requests > 2 { // one of each kind
		return violation("too many requests for encryption")
	}
	switch secured := s.secured.Load() != nil; {
	case s.cfg.TLS == nil && !secured:
		s.handover = packet
		return nil
	case secured || packet.Code() == startup.GSSEncRequest:
		return s.answer('N')
	case len(s.early.unread) > 0:
		return violation("unencrypted data follows the SSLRequest")
	}
	if err := s.answer('S'); err != nil {
		return err
	}
	return s.handshake(s.raw)
}

func (s *server) answer(letter byte) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	return s.writeRaw([]byte{letter})
}

func (s *server) acceptDirectTLS() error {
	if s.cfg.TLS == nil {
		s.innerServerEncrypts()
		return nil
	}
	hello := &input{src: s.raw, unread: slices.Clone(s.early.take(len(s.early.unread)))}
	if err := s.handshake(readingFrom{s.raw, hello}); err != nil {
		return err
	}
	if s.ConnectionState().NegotiatedProtocol != alpnProtocol {
		return violation("direct TLS needs the ALPN protocol " + alpnProtocol)
	}
	return nil
}

// readingFrom is a connection whose first bytes have been read already.
type readingFrom struct {
	net.Conn
	src io.Reader
}

func (c readingFrom) Read(p []byte) (int, error) { return c.src.Read(p) }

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
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.early.src, s.socket.w = secured, secured
	s.secured.Store(secured)
	return nil
}

func (s *server) innerServerEncrypts() {
	const reason = "the server encrypts the connection itself; give pgwire.Config its TLS configuration instead"
	s.log().Warn("cannot compress: " + reason)
	s.becomePipe(reason)
}
