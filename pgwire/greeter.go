package pgwire

import (
	"bytes"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// maxVersionReplies bounds the NegotiateProtocolVersion messages of one startup.
const maxVersionReplies = 4

// A greeter finds the answer to a client's offer among the server's first messages.
type greeter struct {
	link    *link.Link
	offer   negotiate.Offer
	version uint32 // that the client asked for

	replies         []string // the bodies of NegotiateProtocolVersion so far
	declined        []string
	acknowledgement string
	// expectsReply holds at the start, and again after AuthenticationOk.
	expectsReply bool
}

// see returns what the driver is to read in place of a message.
func (g *greeter) see(message []byte) ([]byte, error) {
	switch body := message[wire.HeaderSize:]; message[0] {
	case wire.Authentication:
		const authenticationOk = "\x00\x00\x00\x00"
		g.expectsReply = string(body) == authenticationOk
		if g.expectsReply {
			g.link.Authenticate()
		}
	case wire.NegotiateProtocolVersion:
		return g.seeReply(body)
	case wire.ErrorResponse:
		return g.seeError(message)
	case wire.ParameterStatus:
		if value, ok := bytes.CutPrefix(body, []byte(negotiate.AcknowledgementName+"\x00")); ok {
			g.acknowledgement = strings.TrimSuffix(string(value), "\x00")
			return message, g.conclude()
		}
	}
	return message, nil
}

func (g *greeter) conclude() error {
	terms, confirmed, err := g.offer.Outcome(g.declined, g.acknowledgement)
	if g.offer.Mode == negotiate.Off {
		g.link.StayPlain(link.NotOffered, terms.Reason)
	} else {
		g.link.Agree(terms, confirmed)
	}
	return err
}

// seeReply hides our options from the driver, and the whole message if it says
// nothing else: older libpq gives up when it gets one.
func (g *greeter) seeReply(body []byte) ([]byte, error) {
	isRepeat := slices.Contains(g.replies, string(body))
	g.replies = append(g.replies, string(body))
	switch {
	case len(g.replies) > maxVersionReplies:
		return nil, format.Violation("NegotiateProtocolVersion comes more than %d times", maxVersionReplies)
	case isRepeat:
		return nil, nil // PgBouncer says it again after it has looked up a password.
	case !g.expectsReply:
		return nil, format.Violation("a NegotiateProtocolVersion contradicts another, or comes during authentication")
	}
	g.expectsReply = false
	var reply pgproto3.NegotiateProtocolVersion
	if err := reply.Decode(body); err != nil {
		return nil, format.Violation("%w", err)
	}
	g.declined = append(g.declined, reply.UnrecognizedOptions...)
	if err := g.conclude(); err != nil {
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
	e.Hint = "This looks like a PgBouncer older than 1.23, which refuses every offer of compression. " +
		"Connect with compression=off, upgrade it, or put pgpress serve in front of it."
	return e.Encode(nil)
}
