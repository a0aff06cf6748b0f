package pgwire

import (
	"cmp"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"slices"
	"sync"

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
	// As in PostgreSQL no session is resumed, so each handshake presents a certificate to bind to.
	secured := tls.Server(transport, &tls.Config{GetConfigForClient: s.configFor, SessionTicketsDisabled: true})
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

// configFor chooses the certificate as crypto/tls would, because that does not tell its choice.
func (s *server) configFor(hello *tls.ClientHelloInfo) (cfg *tls.Config, err error) {
	if choose := s.cfg.TLS.GetConfigForClient; choose != nil {
		if cfg, err = choose(hello); err != nil {
			return nil, err
		}
	}
	cfg = cmp.Or(cfg, s.cfg.TLS).Clone()
	cfg.NextProtos, cfg.SessionTicketsDisabled = append(slices.Clip(cfg.NextProtos), alpnProtocol), true
	listed, get := cfg.Certificates, cfg.GetCertificate
	cfg.Certificates = nil
	cfg.GetCertificate = func(hello *tls.ClientHelloInfo) (chosen *tls.Certificate, err error) {
		if get != nil && (len(listed) == 0 || hello.ServerName != "") {
			chosen, err = get(hello)
		}
		if chosen == nil && err == nil && len(listed) > 0 {
			suits := func(c tls.Certificate) bool { return hello.SupportsCertificate(&c) == nil }
			chosen = &listed[max(slices.IndexFunc(listed, suits), 0)]
		}
		s.certificate.Store(chosen)
		return chosen, err
	}
	return cfg, nil
}

// ChannelBinding returns the tls-server-end-point data of RFC 5929, which a server needs for
// SCRAM-SHA-256-PLUS. It is nil unless the Conn did the handshake for [Config.TLS], and for a
// certificate whose signature names no hash, such as Ed25519.
func (c *Conn) ChannelBinding() []byte {
	presented := c.certificate.Load()
	if presented == nil || len(presented.Certificate) == 0 {
		return nil
	}
	leaf, err := x509.ParseCertificate(presented.Certificate[0])
	if err != nil {
		return nil
	}
	hash := sha256.New()
	switch leaf.SignatureAlgorithm {
	case x509.SHA384WithRSA, x509.SHA384WithRSAPSS, x509.ECDSAWithSHA384:
		hash = sha512.New384()
	case x509.SHA512WithRSA, x509.SHA512WithRSAPSS, x509.ECDSAWithSHA512:
		hash = sha512.New()
	case x509.PureEd25519, x509.UnknownSignatureAlgorithm:
		return nil
	}
	hash.Write(leaf.Raw)
	return hash.Sum(nil)
}

// ownTLSWarning is for a server with no Logger, which would otherwise save nothing in silence.
var ownTLSWarning sync.Once

func (s *server) innerServerEncrypts() {
	const reason = "the server encrypts the connection itself; call pgwire.Upgrade after its TLS handshake, or use Config.TLS"
	if s.cfg.Logger == silent {
		ownTLSWarning.Do(func() { log.Print("pgpress: cannot compress: " + reason) })
	}
	s.log().Warn("cannot compress: " + reason)
	s.becomePipe(link.OwnTLS, reason)
}
