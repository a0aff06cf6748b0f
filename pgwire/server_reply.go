package pgwire

import (
	"bytes"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/wire"
)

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
