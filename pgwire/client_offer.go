package pgwire

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/receive"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/value"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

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
	c.stream.MergeCopyData = c.cfg.MergeCopyData
	return err
}

func isReplication(msg *startup.Message) bool {
	text, given := msg.Get("replication")
	on, err := value.Bool(text)
	return given && (on || err != nil) // The value may be "database".
}
