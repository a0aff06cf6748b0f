package proxy

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// An ending is an error that ends a connection, with what the client is told.
type ending struct {
	outcome outcome
	reason  *guc.Error
	// original is the upstream's own ErrorResponse, if that is the reason.
	original message
}

func (e *ending) Error() string { return e.reason.Error() }

func end(how outcome, code, text, hint string) *ending {
	return &ending{outcome: how, reason: &guc.Error{Code: code, Message: text, Hint: hint}}
}

func (e *ending) response() message {
	if e.original != nil {
		return e.original
	}
	return encode(e.reason.Response("FATAL"))
}

var (
	errAbandoned  = end(abandoned, sqlstate.ConnectionFailure, "the client left before it had logged in", "")
	errShutDown   = end(shutDown, sqlstate.AdminShutdown, "terminating connection because pgpress is shutting down", "")
	errTimedOut   = end(timedOut, sqlstate.ConnectionFailure, "the login did not finish within pgpress's --startup-timeout", "")
	errStalled    = end(timedOut, sqlstate.ConnectionFailure, "the client read nothing within pgpress's --stall-timeout", "")
	errLeftForTLS = end(abandoned, sqlstate.ConnectionFailure, "the client asked for TLS and left, since pgpress has no --tls-cert here", "")

	errClientGone    = end(failed, sqlstate.ConnectionFailure, "pgpress lost its client in the middle of a request or a transaction", "")
	errUpstreamGone  = end(failed, sqlstate.ConnectionFailure, "pgpress lost its upstream, which closed the connection without an error", "")
	errUpstreamBroke = end(failed, sqlstate.ConnectionFailure, "the upstream ended the session with a connection error", "")

	// Unlike PostgreSQL's own 57P01, ours does not mean that the request was rolled back.
	errShutDownMidway = end(shutDown, sqlstate.AdminShutdown, errShutDown.reason.Message,
		"The server may still complete and commit what it has received. Check before you repeat it.")
)

var (
	errNoHeader = errDenied("pgpress expects a PROXY header from this address, which is in its --proxy-protocol",
		"Connect through the balancer, and have the balancer send the header.")
	errStrangersHeader = errDenied("pgpress takes no PROXY header from this address",
		"Give the balancer's address to --proxy-protocol.")
	errNoCertificate = errDenied("pgpress requires a client certificate",
		"Connect with sslcert and sslkey. The certificate must be signed by an authority in --tls-client-ca.")
)

func errNotAllowed(client net.Addr) *ending {
	return errDenied(fmt.Sprintf("the address of the client %s is not in pgpress's --allow", client), "")
}

func errDenied(text, hint string) *ending {
	return end(rejected, sqlstate.InvalidAuthorizationSpecification, text, hint)
}

// errUpstreamDown uses the code on which libpq tries its next host, and the
// only one that pg_isready does not take for success.
func errUpstreamDown(cause error) *ending {
	return end(upstreamDown, sqlstate.CannotConnectNow, "pgpress cannot reach its upstream: "+cause.Error(), "")
}

func errViolation(format string, args ...any) *ending {
	return end(failed, sqlstate.ProtocolViolation, fmt.Sprintf(format, args...), "")
}

// fromNewClient describes a failure to read what opens a connection.
func fromNewClient(err error) *ending {
	var unverified *tls.CertificateVerificationError
	switch {
	case errors.Is(err, errConnectionReset):
		return errAbandoned // as balancers end their probes
	case errors.As(err, &unverified):
		return errDenied("the client's certificate does not pass --tls-client-ca: "+unverified.Err.Error(), "")
	}
	return fromClient(err)
}

// fromClient describes a failure to read from or write to the client.
func fromClient(err error) *ending {
	var refusal *guc.Error
	switch {
	case errors.Is(err, io.EOF):
		return errAbandoned
	case errors.As(err, &refusal):
		return &ending{outcome: rejected, reason: refusal}
	}
	return fromPeer("client", err)
}

// fromUpstream describes a failure to read from or write to the upstream.
func fromUpstream(err error) *ending {
	if errors.Is(err, negotiate.ErrDeclined) {
		return end(rejected, sqlstate.FeatureNotSupported, err.Error(), "")
	}
	return fromPeer("upstream", err)
}

func fromPeer(peer string, err error) *ending {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errTimedOut
	case errors.Is(err, pgwire.ErrProtocol), errors.Is(err, startup.ErrInvalid), errors.Is(err, errBadMessage):
		return errViolation("pgpress cannot understand its %s: %v", peer, err)
	}
	return end(failed, sqlstate.ConnectionFailure, fmt.Sprintf("pgpress lost its %s: %v", peer, err), "")
}

// rejection is the ending for an ErrorResponse of the upstream's.
func rejection(m message) *ending {
	var response pgproto3.ErrorResponse
	if err := response.Decode(m.body()); err != nil {
		return errViolation("pgpress's upstream refused the connection with a malformed error")
	}
	reason := &guc.Error{Code: response.Code, Message: response.Message, Hint: response.Hint}
	return &ending{outcome: rejected, reason: reason, original: m}
}
