package pgwire

import (
	"bytes"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/receive"
	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// readStarting deals with one startup packet, or reads more of it.
func (s *server) readStarting([]byte) (int, error) {
	s.startDeadline()
	unread := s.early.Unread
	if len(unread) > 0 && unread[0] == startup.TLSHandshake && s.secured.Load() == nil {
		return 0, s.final(s.acceptDirectTLS())
	}
	missing, err := startup.Missing(unread)
	if err != nil {
		return 0, format.Violation("%w", err)
	}
	if missing > 0 {
		return 0, s.early.Fill()
	}
	packet := startup.Packet(slices.Clone(s.early.Take(len(unread) + missing)))
	s.link.Received.StartupPacket(packet)
	return 0, s.final(s.handle(packet))
}

// final makes an error the answer to every later Read.
func (s *server) final(err error) error {
	s.readErr = err
	return err
}

func (s *server) handle(packet startup.Packet) error {
	switch code := packet.Code(); {
	case code == startup.SSLRequest || code == startup.GSSEncRequest:
		return s.answerEncryptionRequest(packet)
	case code == startup.CancelRequest:
		s.becomePipe(link.CancelRequest, "the connection carries a cancel request")
	case s.cfg.RequireTLS && s.secured.Load() == nil:
		return &guc.Error{
			Code:    sqlstate.InvalidAuthorizationSpecification,
			Message: "the server requires TLS", Hint: "Connect with sslmode=require or stricter.",
		}
	case packet.IsMessage():
		return s.negotiate(packet)
	default:
		s.becomePipe(link.Unsupported, "the client does not speak protocol 3")
	}
	s.handover = packet
	return nil
}

// writeStarting passes on the inner server's answer to a request for encryption,
// or an error that it sends unasked.
func (s *server) writeStarting(p []byte) (int, error) {
	if p[0] == 'S' || p[0] == 'G' {
		s.innerServerEncrypts()
	} else if p[0] != 'N' {
		s.becomePipe(link.NoLogin, "the server spoke before the startup packet")
	}
	return len(p), s.writeOpaque(p)
}

func (s *server) becomePipe(cause link.Cause, reason string) {
	if s.phase.CompareAndSwap(starting, piped) {
		s.stopDeadline()
		s.link.BecomeOpaque(cause, reason)
	}
}

func (s *server) negotiate(packet startup.Packet) error {
	msg, err := packet.Message()
	if err != nil {
		return format.Violation("%w", err)
	}
	parameters := msg.Map()
	settings, err := s.settingsFor(parameters)
	if err != nil {
		return err
	}
	agreed, err := negotiate.Server(&pgproto3.StartupMessage{ProtocolVersion: msg.Version, Parameters: parameters}, settings)
	if err != nil {
		return err
	}
	s.out.mu.Lock()
	defer s.out.mu.Unlock()
	s.handover = withoutOurs(msg).Packet()
	if s.phase.Load() != starting {
		return nil
	}
	if hasOffer(msg) {
		s.link.Agree(agreed.Paired(), agreed.Format != negotiate.NoFormat)
	} else {
		s.link.StayPlain(link.NotOffered, agreed.Reason)
		if s.cfg.StartupTimeout == 0 && !s.isStack {
			s.stopDeadline() // The server's own limit applies, as it did before it had pgpress.
		}
	}
	s.out.agreed = agreed
	if !s.isStack {
		s.reply.ours = declineOurs(agreed.Reply)
	}
	s.startFraming(agreed.Settings, receive.Options{MaxMessageSize: s.cfg.MaxMessageSize})
	return nil
}

// settingsFor asks the server's policy. Its error is a *guc.Error.
func (s *server) settingsFor(parameters map[string]string) (guc.Settings, error) {
	if s.cfg.GetSettingsForClient == nil {
		return s.cfg.Settings, nil
	}
	settings, err := s.cfg.GetSettingsForClient(s.Conn, parameters)
	if err == nil {
		return settings, nil
	}
	var refusal *guc.Error
	if !errors.As(err, &refusal) {
		refusal = &guc.Error{Code: sqlstate.InvalidAuthorizationSpecification, Message: err.Error()}
	}
	return guc.Settings{}, refusal
}

func hasOffer(msg *startup.Message) bool {
	return slices.ContainsFunc(msg.Parameters, func(p startup.Parameter) bool { return startup.IsOurOption(p.Name) })
}

// declineOurs returns the part of a reply that is about pgpress's options, or nil.
// The version, and other people's options, are for the inner server to answer.
func declineOurs(reply *pgproto3.NegotiateProtocolVersion) *pgproto3.NegotiateProtocolVersion {
	if reply == nil {
		return nil
	}
	reply.UnrecognizedOptions = slices.DeleteFunc(reply.UnrecognizedOptions, func(name string) bool {
		return !startup.IsOurOption(name)
	})
	if len(reply.UnrecognizedOptions) == 0 {
		return nil
	}
	return reply
}

func withoutOurs(msg *startup.Message) *startup.Message {
	rest := &startup.Message{Version: msg.Version}
	for _, p := range msg.Parameters {
		isOurs := startup.IsOurOption(p.Name) || guc.Owns(p.Name)
		if p.Name == "options" {
			var ours []startup.Parameter
			ours, p.Value = startup.SplitOptions(p.Value, guc.Owns)
			isOurs = ours != nil && p.Value == ""
		}
		if !isOurs {
			rest.Parameters = append(rest.Parameters, p)
		}
	}
	return rest
}

// A versionReply puts our NegotiateProtocolVersion ahead of the inner server's first
// message. If that is a NegotiateProtocolVersion too, the client gets one for both.
// The zero versionReply changes nothing.
type versionReply struct {
	ours    *pgproto3.NegotiateProtocolVersion // nil once it has been sent
	theirs  []byte                             // the message that was merged into ours
	partial []byte                             // the beginning of such a message
}

// merge returns what to send in place of the inner server's next bytes.
func (r *versionReply) merge(p []byte) []byte {
	if r.ours == nil && r.theirs == nil {
		return p
	}
	var out []byte
	p = append(r.partial, p...)
	for len(p) > 0 && p[0] == wire.NegotiateProtocolVersion {
		_, _, rest, isWhole := wire.Cut(p)
		if !isWhole && len(p) <= wire.WholeLimit {
			break
		}
		if !isWhole {
			return r.finish(out, p)
		}
		out = r.replace(out, p[:len(p)-len(rest)])
		p = rest
	}
	if len(p) > 0 && p[0] != wire.NegotiateProtocolVersion {
		return r.finish(out, p)
	}
	r.partial = p
	return out
}

// replace appends what stands for one of the inner server's replies.
func (r *versionReply) replace(out, theirs []byte) []byte {
	if bytes.Equal(theirs, r.theirs) {
		return out // PgBouncer repeats itself, and the repeat would no longer be identical.
	}
	var inner pgproto3.NegotiateProtocolVersion
	if r.ours == nil || inner.Decode(theirs[wire.HeaderSize:]) != nil {
		return append(r.appendOurs(out), theirs...)
	}
	r.theirs = theirs
	r.ours.NewestMinorProtocol = inner.NewestMinorProtocol
	r.ours.UnrecognizedOptions = slices.Concat(inner.UnrecognizedOptions, r.ours.UnrecognizedOptions)
	return r.appendOurs(out)
}

func (r *versionReply) finish(out, rest []byte) []byte {
	out = append(r.appendOurs(out), rest...)
	*r = versionReply{}
	return out
}

func (r *versionReply) appendOurs(out []byte) []byte {
	if r.ours != nil {
		out, _ = r.ours.Encode(out) // It fails only above 1 GiB.
		r.ours = nil
	}
	return out
}
