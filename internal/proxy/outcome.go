package proxy

import (
	"errors"
	"fmt"
	"io"
	"os"

	"go.uber.org/zap/zapcore"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// An outcome is how a connection ended. Logs and metrics give its name.
type outcome uint8

const (
	served outcome = iota
	cancelRequest
	abandoned
	rejected
	trustRefused
	overLimit
	upstreamDown
	timedOut
	shutDown
	failed
)

var outcomeNames = [...]string{
	served: "served", cancelRequest: "cancel_request", abandoned: "abandoned", rejected: "rejected",
	trustRefused: "trust_refused", overLimit: "over_limit", upstreamDown: "upstream_down",
	timedOut: "timed_out", shutDown: "shut_down", failed: "failed",
}

func (o outcome) String() string { return outcomeNames[o] }

func (o outcome) level() zapcore.Level {
	switch o {
	case abandoned: // a balancer's probe, or psql before it prompts for a password
		return zapcore.DebugLevel
	case served, cancelRequest, shutDown:
		return zapcore.InfoLevel
	}
	return zapcore.WarnLevel
}

// The SQLSTATEs that only a proxy reports.
const (
	adminShutdown      = "57P01"
	cannotConnectNow   = "57P03"
	connectionFailure  = "08006"
	tooManyConnections = "53300"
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
	errAbandoned = end(abandoned, connectionFailure, "the client left before it had logged in", "")
	errShutDown  = end(shutDown, adminShutdown, "terminating connection because pgpress is shutting down", "")
	errTimedOut  = end(timedOut, connectionFailure, "the login did not finish within pgpress's --startup-timeout", "")
)

// errUpstreamDown uses the code on which libpq tries its next host, and the
// only one that pg_isready does not take for success.
func errUpstreamDown(cause error) *ending {
	return end(upstreamDown, cannotConnectNow, "pgpress cannot reach its upstream: "+cause.Error(), "")
}

func errViolation(format string, args ...any) *ending {
	return end(failed, sqlstate.ProtocolViolation, fmt.Sprintf(format, args...), "")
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
	return end(failed, connectionFailure, fmt.Sprintf("pgpress lost its %s: %v", peer, err), "")
}
