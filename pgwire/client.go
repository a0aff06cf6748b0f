package pgwire

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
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
	c := newConn(raw, true, cfg.Trace)
	c.role = &client{Conn: c, cfg: cfg}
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
	if offer == (negotiate.Offer{}) && parameters["compression"] == "" {
		var err error
		if offer, err = offer.With(map[string]string{"compression": os.Getenv("PGCOMPRESSION")}); err != nil {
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
	merger merger
}

func (c *client) put(piece wire.Piece) error {
	if c.cfg.MergeCopyData {
		return c.merger.put(c.writer, piece)
	}
	return c.writer.putPiece(piece)
}

// wrote holds nothing back, since a driver may also write around the Conn.
func (c *client) wrote() error { return cmp.Or(c.merger.flush(c.writer), c.writer.Flush()) }

func (*client) readFailed(error) {}

func (*client) closing() {}

// readStarting passes on the answer to a request for encryption. A driver may
// also wait here while it writes the startup packet.
func (c *client) readStarting(p []byte) (int, error) {
	if len(c.early.unread) == 0 {
		return 0, c.early.fill(false)
	}
	n, err := c.early.Read(p)
	if c.link.received.outside.Add(int64(n)); p[0] == 'S' || p[0] == 'G' {
		if err := c.becomePipe(reasonEncrypted); err != nil {
			c.readErr = err
			return 0, err
		}
	}
	return n, err
}

const reasonEncrypted = "the driver encrypts the connection itself; put TLS beneath pgwire.Client instead"

func (c *client) writeStarting(p []byte) (int, error) {
	if len(c.packet) == 0 && p[0] == startup.TLSHandshake {
		return 0, c.becomePipe(reasonEncrypted)
	} else if len(c.packet) == 0 && p[0] != 0 {
		return 0, c.becomePipe("the connection had started before it was wrapped")
	}
	missing, _ := startup.Missing(c.packet)
	n := min(missing, len(p))
	c.packet = append(c.packet, p[:n]...)
	if missing, err := startup.Missing(c.packet); missing > 0 || err != nil {
		return n, err
	}
	packet := startup.Packet(c.packet)
	c.packet = nil
	return n, c.send(packet)
}

func (c *client) send(packet startup.Packet) (err error) {
	switch code := packet.Code(); {
	case packet.IsMessage():
		if packet, err = c.negotiate(packet); err != nil {
			return err
		}
	case code != startup.SSLRequest && code != startup.GSSEncRequest:
		c.phase.Store(piped)
		c.link.agree(negotiate.Terms{Reason: "the connection carries a cancel request or an old protocol"}, false)
	}
	c.link.sent.startupPacket(packet)
	c.socket.write(packet)
	return c.socket.err
}

func (c *client) becomePipe(reason string) error {
	offer, err := c.cfg.Resolve(nil)
	if err != nil {
		return err
	}
	terms, err := offer.Decline(reason)
	if c.link.agree(terms, false); err == nil {
		c.phase.CompareAndSwap(starting, piped)
	}
	return err
}

// negotiate returns the driver's startup packet with the offer in it.
func (c *client) negotiate(packet startup.Packet) (startup.Packet, error) {
	msg, err := packet.Message()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(msg.Parameters, func(p startup.Parameter) bool { return negotiate.IsOption(p.Name) }) {
		c.phase.Store(piped)
		c.link.agree(negotiate.Terms{Reason: "the driver negotiates compression itself"}, false)
		return packet, nil
	}
	remaining := msg.Map()
	offer, err := c.cfg.Resolve(remaining)
	if err != nil {
		return nil, err
	}
	msg.Parameters = slices.DeleteFunc(msg.Parameters, func(p startup.Parameter) bool {
		_, kept := remaining[p.Name]
		return !kept
	})
	addParameters(msg, offer.Parameters())
	return msg.Packet(), c.begin(offer, msg)
}

func addParameters(msg *startup.Message, added map[string]string) {
	for i, p := range slices.Backward(msg.Parameters) { // Of several, the last one counts.
		if p.Name == "options" && added[p.Name] != "" {
			msg.Parameters[i].Value = added[p.Name] + " " + p.Value
			delete(added, p.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		msg.Parameters = append(msg.Parameters, startup.Parameter{Name: name, Value: added[name]})
	}
}

func (c *client) begin(offer negotiate.Offer, msg *startup.Message) error {
	settings := guc.Default()
	settings.Compression, settings.Threshold = compress.Method{Algorithm: compress.Zstd, Level: offer.Method.Level}, 0
	session, err := guc.NewSession(settings, nil, func(compress.Method) error { return nil })
	if err != nil {
		return err
	}
	window := c.cfg.MaxWindow
	if offer.Method.Long || offer.Method.Level > 19 {
		window = cmp.Or(window, 128<<20)
	}
	// A standby may send its first report before it has seen CopyBothResponse.
	if replication, ok := msg.Get("replication"); ok {
		on, err := value.Bool(replication)
		c.link.copyBoth.Store(on || err != nil)
	}
	reader := newReader(&c.early, c.link, limits{window: window, message: c.cfg.MaxMessageSize})
	reader.typed, reader.greeter = true, &greeter{link: c.link, offer: offer, version: msg.Version}
	err = reader.greeter.conclude("")
	c.startFraming(session, reader)
	return err
}
