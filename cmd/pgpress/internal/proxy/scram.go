package proxy

import (
	"bytes"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/sqlstate"
)

const scramPlus = "SCRAM-SHA-256-PLUS"

// channelBinding follows the part of SCRAM that is meant to detect a proxy.
type channelBinding uint8

const (
	bindingAbsent  channelBinding = iota
	bindingOffered                // by the upstream
	bindingClaimed                // and the client binds to its TLS, or says that it could have
)

// offer returns the list of mechanisms for the client. libpq gives up if it is
// offered binding without TLS. With TLS the offer must stay: it works if the
// proxy has the server's certificate, and the server would detect its removal.
func (b *channelBinding) offer(m message, clientHasTLS bool) message {
	var sasl pgproto3.AuthenticationSASL
	if err := sasl.Decode(m.body()); err != nil || !slices.Contains(sasl.AuthMechanisms, scramPlus) {
		return m
	}
	*b = bindingOffered
	if clientHasTLS {
		return m
	}
	sasl.AuthMechanisms = slices.DeleteFunc(sasl.AuthMechanisms, func(name string) bool { return name == scramPlus })
	return encode(&sasl)
}

// choose notes the client's SASLInitialResponse, whose first letter is its GS2 flag.
func (b *channelBinding) choose(m message) {
	var first pgproto3.SASLInitialResponse
	if err := first.Decode(m.body()); err != nil || *b != bindingOffered {
		return
	}
	if first.AuthMechanism == scramPlus || bytes.HasPrefix(first.Data, []byte("y,")) {
		*b = bindingClaimed
	}
}

// explain adds what to change to a refusal that channel binding has caused. A
// wrong password has another code.
func (b *channelBinding) explain(e *ending) *ending {
	if *b == bindingClaimed && e.reason.Code == sqlstate.InvalidAuthorizationSpecification {
		e.original = nil
		e.reason.Hint = "SCRAM channel binding cannot cross pgpress when both the client and the server use TLS with different certificates. " +
			"Give pgpress the server's own certificate and key, connect with channel_binding=disable, " +
			"or let pgpress reach a server on its own host without TLS."
	}
	return e
}
