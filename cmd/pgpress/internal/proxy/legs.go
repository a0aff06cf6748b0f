package proxy

import (
	"crypto/tls"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

// Each end sees only its own leg, and takes the whole route to be as safe as that.
// This file keeps the two legs alike.

// A TLSPolicy says which clients may log in without TLS.
type TLSPolicy uint8

const (
	// TLSAsUpstream refuses a client from another host that the upstream would take for encrypted.
	TLSAsUpstream TLSPolicy = iota
	// TLSRequired refuses them all.
	TLSRequired
	// TLSOptional refuses none.
	TLSOptional
)

// A legKind is how well a client's leg is protected.
type legKind uint8

const (
	encryptedLeg legKind = iota
	shelteredLeg         // in the clear, but on this host or under TLSOptional
	exposedLeg
)

func (s *session) leg() legKind {
	switch {
	case s.clientHasTLS(), s.proxy.cfg.Upstream.ClientHasTLS():
		return encryptedLeg
	case s.origin.isLocal(), s.proxy.cfg.TLSPolicy == TLSOptional:
		return shelteredLeg
	}
	return exposedLeg
}

// attemptsFor orders the attempts of sslmode=prefer and sslmode=allow to suit the client's leg.
func (s *session) attemptsFor(h *conninfo.Host, last precedent) []*tls.Config {
	leg, attempts := s.leg(), tlsFirst(h.TLSAttempts)
	switch {
	case len(attempts) == 1 || leg == shelteredLeg:
	case !h.IsLocal() && leg == encryptedLeg:
		return attempts
	case h.IsLocal() && s.proxy.cfg.Certificate.isSelfMade() && !last.hadTLS:
		// Over TLS the server would have the client bind SCRAM to a certificate that we lack.
		return []*tls.Config{nil, attempts[0]}
	}
	return h.TLSAttempts
}

func tlsFirst(attempts []*tls.Config) []*tls.Config {
	if len(attempts) == 2 && attempts[0] == nil {
		return []*tls.Config{attempts[1], nil}
	}
	return attempts
}

var (
	errExposedClient = errDenied("pgpress does not pass on a client from another host without TLS as if it were encrypted",
		"Connect with TLS, for which pgpress connect needs --tls-cert. If the network is safe, start pgpress with --require-tls=off.")
	errExposedUpstream = errDenied("pgpress does not pass on a client with TLS to another host without TLS",
		"Let the server take this login with TLS. If the network is safe, put sslmode=disable in --upstream.")
)

// check refuses a route that is weaker than one of its ends would believe.
func (leg legKind) check(conn *upstreamConn) *ending {
	h := conn.host
	isEncrypted := conn.hasTLS() || h.Remote != nil
	clearWasChosen := len(h.TLSAttempts) == 1
	switch {
	case leg == exposedLeg && isEncrypted:
		return errExposedClient
	case leg == encryptedLeg && !isEncrypted && !h.IsLocal() && !clearWasChosen:
		return errExposedUpstream
	}
	return nil
}
