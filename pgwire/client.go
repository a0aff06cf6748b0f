package pgwire

import (
	"cmp"
	"fmt"
	"net"
	"os"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/startup"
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
	c.link.Budget = cfg.Budget.inner()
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
	if err := c.stream.Write(p); err != nil {
		return err
	}
	return c.stream.Flush()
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
	return c.writer.WriteBytes(packet)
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
	terms, err := offer.Decline(reason)
	c.link.BecomeOpaque(cause, terms.Reason)
	if err == nil {
		c.phase.CompareAndSwap(starting, piped)
	}
	return err
}
