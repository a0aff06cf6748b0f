package pgwire

import (
	"bytes"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// A greeter finds the answer to a client's offer among the server's first messages.
type greeter struct {
	link          *link
	offer         negotiate.Offer
	version       uint32 // that the client asked for
	declined      []string
	replyIsLate   bool
	authenticated bool
}

// see returns what the driver is to read in place of a message.
func (g *greeter) see(message []byte) ([]byte, error) {
	switch body := message[wire.HeaderSize:]; message[0] {
	case wire.Authentication:
		g.replyIsLate = true
		g.authenticated = g.authenticated || string(body) == "\x00\x00\x00\x00"
	case wire.NegotiateProtocolVersion:
		return g.seeReply(body)
	case wire.ErrorResponse:
		return g.seeError(message)
	case wire.ParameterStatus:
		if value, ok := bytes.CutPrefix(body, []byte(negotiate.AcknowledgementName+"\x00")); ok {
			return message, g.conclude(strings.TrimSuffix(string(value), "\x00"))
		}
	}
	return message, nil
}

func (g *greeter) conclude(acknowledgement string) error {
	terms, confirmed, err := g.offer.Outcome(g.declined, acknowledgement)
	g.link.agree(terms, confirmed)
	return err
}

// seeReply hides our options from the driver, and the whole message if it says
// nothing else: older libpq gives up when it gets one.
func (g *greeter) seeReply(body []byte) ([]byte, error) {
	if g.replyIsLate {
		return nil, violation("a NegotiateProtocolVersion comes twice, or after authentication has begun")
	}
	g.replyIsLate = true
	var reply pgproto3.NegotiateProtocolVersion
	if err := reply.Decode(body); err != nil {
		return nil, violationBy(err)
	}
	g.declined = slices.Clone(reply.UnrecognizedOptions)
	if err := g.conclude(""); err != nil {
		return nil, err
	}
	reply.UnrecognizedOptions = slices.DeleteFunc(reply.UnrecognizedOptions, negotiate.IsOption)
	if len(reply.UnrecognizedOptions) == 0 && uint16(reply.NewestMinorProtocol) >= uint16(g.version) {
		return nil, nil
	}
	return reply.Encode(nil)
}

// seeError explains the refusal of a server that predates protocol options.
func (g *greeter) seeError(message []byte) ([]byte, error) {
	var e pgproto3.ErrorResponse
	if g.offer.Mode == negotiate.Off || e.Decode(message[wire.HeaderSize:]) != nil ||
		e.Code != sqlstate.ProtocolViolation || !strings.Contains(e.Message, "unsupported startup parameter: _pq_.") {
		return message, nil
	}
	// Go drivers print only the message, so the gist goes there too.
	e.Message += " (try compression=off)"
	e.Hint = "This looks like a PgBouncer from before May 2024, which refuses every offer of compression. " +
		"Connect with compression=off, upgrade it, or put pgpress serve in front of it."
	return e.Encode(nil)
}
