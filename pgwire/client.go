package pgwire

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/receive"
	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/value"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// Client wraps a connection to a server before the driver has written to it.
// It adds the offer to the driver's startup packet, and the driver sees the
// plain protocol. It starts no goroutine.
//
// Compression must lie above TLS, so raw is the *tls.Conn if there is to be one.
// If the driver starts TLS by itself, nothing can be compressed.
func Client(raw net.Conn, cfg *ClientConfig) *Conn {
	cfg = cmp.Or(cfg, &ClientConfig{})
	c := newConn(raw, link.Client, cfg.Trace)
	c.link.Flow.Budget = cfg.Budget.inner()
	c.role = &client{Conn: c, cfg: cfg}
	cfg.Totals.track(c)
	if borrowed, ok := raw.(link.Borrowed); ok {
		borrowed.CallAtEnd(c.leaveTotals)
	}
	return c
}

// Resolve returns the offer for a connection with the given startup parameters,
// from which it takes the keywords. It lets a program report a mistake in them,
// or in PGCOMPRESSION, before it dials.
func (cfg *ClientConfig) Resolve(parameters map[string]string) (negotiate.Offer, error) {
	var offer negotiate.Offer
	if cfg != nil {
		offer = cfg.Offer
	}
	isZero := offer.Mode == negotiate.Prefer && offer.Method == compress.Method{} &&
		offer.Format == negotiate.NoFormat && offer.Extensions == negotiate.Extensions{} && !offer.Adaptive
	if isZero && parameters["compression"] == "" {
		var err error
		offer, err = offer.With(map[string]string{"compression": os.Getenv("PGCOMPRESSION")})
		if err != nil {
			return offer, fmt.Errorf("PGCOMPRESSION: %w", err)
		}
	}
	return offer.With(parameters)
}

// A client is the role of a Conn that has dialled a server.
type client struct {
	*Conn
	cfg    *ClientConfig
	packet []byte // the part of a startup packet that the driver has written
}

// writeFramed holds nothing back, since a driver may also write around the Conn.
func (c *client) writeFramed(p []byte) error {
	if err := c.out.stream.Write(p); err != nil {
		return err
	}
	return c.out.stream.Flush()
}

func (*client) readFailed(error) {}

func (*client) closing() {}

// readStarting passes on the answer to a request for encryption. A driver may
// also wait here while it writes the startup packet.
func (c *client) readStarting(p []byte) (int, error) {
	if len(c.early.Unread) == 0 {
		return 0, c.early.Fill()
	}
	n, err := c.early.Read(p)
	c.link.Received.Opaque(n)
	if p[0] == 'S' || p[0] == 'G' {
		c.readErr = c.becomePipe(link.OwnTLS, reasonEncrypted)
	}
	if c.readErr != nil {
		return 0, c.readErr
	}
	return n, err
}

const reasonEncrypted = "the driver encrypts the connection itself; put TLS beneath pgwire.Client instead"

func (c *client) writeStarting(p []byte) (int, error) {
	switch {
	case len(c.packet) == 0 && p[0] == startup.TLSHandshake:
		return 0, c.becomePipe(link.OwnTLS, reasonEncrypted)
	case len(c.packet) == 0 && p[0] != 0:
		return 0, c.becomePipe(link.Unsupported, "the connection had started before it was wrapped")
	}
	missing, _ := startup.Missing(c.packet)
	n := min(missing, len(p))
	c.packet = append(c.packet, p[:n]...)
	missing, err := startup.Missing(c.packet)
	if missing > 0 || err != nil {
		return n, err
	}
	packet := startup.Packet(c.packet)
	c.packet = nil
	return n, c.send(packet)
}

func (c *client) send(packet startup.Packet) (err error) {
	switch code := packet.Code(); {
	case packet.IsMessage():
		packet, err = c.negotiate(packet)
	case code == startup.CancelRequest:
		c.phase.Store(piped)
		c.link.BecomeOpaque(link.CancelRequest, "the connection carries a cancel request")
	case code != startup.SSLRequest && code != startup.GSSEncRequest:
		c.phase.Store(piped)
		c.link.BecomeOpaque(link.Unsupported, "the driver does not speak protocol 3")
	}
	if err != nil {
		return err
	}
	c.link.Sent.StartupPacket(packet)
	return c.out.writer.WriteBytes(packet)
}

func (c *client) becomePipe(cause link.Cause, reason string) error {
	offer, err := c.cfg.Resolve(nil)
	if err != nil {
		return err
	}
	return c.giveUp(offer, cause, reason)
}

// giveUp goes on without compression, unless the offer requires it.
func (c *client) giveUp(offer negotiate.Offer, cause link.Cause, reason string) error {
	c.link.BecomeOpaque(cause, reason)
	if offer.Mode == negotiate.Require {
		return fmt.Errorf("%w: %s (compression=prefer would connect without it)", negotiate.ErrDeclined, reason)
	}
	c.phase.CompareAndSwap(starting, piped)
	return nil
}

// negotiate returns the driver's startup packet with the offer in it.
func (c *client) negotiate(packet startup.Packet) (startup.Packet, error) {
	msg, err := packet.Message()
	if err != nil {
		return nil, err
	}
	if hasOffer(msg) {
		c.phase.Store(piped)
		c.link.BecomeOpaque(link.Unsupported, "the driver negotiates compression itself")
		return packet, nil
	}
	remaining := msg.Map()
	wanted, err := c.cfg.Resolve(remaining)
	if err != nil {
		return nil, err
	}
	msg.Parameters = slices.DeleteFunc(msg.Parameters, func(p startup.Parameter) bool {
		_, kept := remaining[p.Name]
		return !kept
	})
	for _, offer := range shorterOffers(wanted.WithDefaultExtensions()) {
		if packet := withParameters(*msg, offer.Parameters()); len(packet) <= startup.MaxSize {
			return packet, c.begin(offer, msg)
		}
	}
	return msg.Packet(), c.giveUp(wanted, link.Unsupported, "the startup packet has no room for an offer of compression")
}

// shorterOffers lists an offer, and then what can stand in for it in a startup packet
// that is nearly full.
func shorterOffers(full negotiate.Offer) []negotiate.Offer {
	standard := full
	standard.Adaptive = false
	standard.Extensions = negotiate.Extensions{}
	if full.Mode != negotiate.Prefer {
		return []negotiate.Offer{full, standard}
	}
	return []negotiate.Offer{full, standard, {}}
}

func withParameters(msg startup.Message, added map[string]string) startup.Packet {
	msg.Parameters = slices.Clone(msg.Parameters)
	for i, p := range slices.Backward(msg.Parameters) { // Of several, the last one counts.
		if p.Name == "options" && added[p.Name] != "" {
			msg.Parameters[i].Value = added[p.Name] + " " + p.Value
			delete(added, p.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		msg.Parameters = append(msg.Parameters, startup.Parameter{Name: name, Value: added[name]})
	}
	return msg.Packet()
}

func (c *client) begin(offer negotiate.Offer, msg *startup.Message) error {
	settings := guc.Default()
	settings.Compression = compress.Method{Algorithm: compress.Zstd, Level: offer.Method.Level}
	settings.Threshold = 0
	settings.Adaptive = offer.Adaptive
	session, err := guc.NewSession(settings, nil, func(compress.Method) error { return nil })
	if err != nil {
		return err
	}
	window := c.cfg.MaxWindow
	if offer.Method.Long || offer.Method.Level > 19 {
		window = cmp.Or(window, 128<<20)
	}
	if isReplication(msg) {
		// A standby may send its first report before it has seen CopyBothResponse.
		c.link.Observe(wire.CopyBothResponse)
	}
	g := &greeter{link: c.link, offer: offer, version: msg.Version, expectsReply: true}
	err = g.conclude()
	c.startFraming(session, receive.Options{MaxWindow: window, MaxMessageSize: c.cfg.MaxMessageSize, Greet: g.see})
	c.out.stream.MergeCopyData = c.cfg.MergeCopyData
	return err
}

func isReplication(msg *startup.Message) bool {
	text, given := msg.Get("replication")
	on, err := value.Bool(text)
	return given && (on || err != nil) // The value may be "database".
}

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
	reply.UnrecognizedOptions = slices.DeleteFunc(reply.UnrecognizedOptions, startup.IsOurOption)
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
