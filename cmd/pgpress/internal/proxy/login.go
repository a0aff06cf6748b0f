package proxy

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// A login relays the exchange from the startup packet to the first
// ReadyForQuery. It reads from the client only what the upstream has asked
// for, so a query that was sent early waits, unread, for the verdict.
type login struct {
	*session
	pending                   []byte // for the client, to leave in one write
	challenged, authenticated bool
	binding                   channelBinding
}

func (s *session) logIn(ctx context.Context, packet startup.Packet) *ending {
	if msg, err := packet.Message(); err == nil {
		parameters := msg.Map()
		s.user, s.database = parameters["user"], cmp.Or(parameters["database"], parameters["user"])
	}
	if !s.takeSlot() {
		return end(overLimit, sqlstate.TooManyConnections, "sorry, too many clients already: pgpress is at its --max-connections", "")
	}
	var e *ending
	if s.upstream, e = s.proxy.open(ctx, packet); e != nil {
		return e
	}
	if leg, ok := s.upstream.stream.(*pgwire.Conn); ok {
		s.compressedLeg.Store(leg)
	}
	if e := (&login{session: s}).run(); e != nil {
		return e
	}
	_ = s.client.SetDeadline(time.Time{})
	_ = s.upstream.SetDeadline(time.Time{})
	return nil
}

func (l *login) run() *ending {
	for !l.loggedIn.Load() {
		m, err := l.upstream.next()
		if err != nil {
			return fromUpstream(err)
		}
		if e := l.handle(m); e != nil {
			return e
		}
	}
	return l.flush()
}

var acknowledgement = []byte(negotiate.AcknowledgementName + "\x00")

func (l *login) handle(m message) *ending {
	if code, ok := m.authType(); ok && !l.authenticated {
		return l.authenticate(code, m)
	}
	switch kind := m.kind(); {
	case kind == wire.ErrorResponse:
		return cmp.Or(l.flush(), l.binding.explain(rejection(m)))
	case !l.authenticated && !preliminary[kind]:
		return errViolation("pgpress's upstream sent a message of type %q before authentication", kind)
	case kind == wire.ParameterStatus && bytes.HasPrefix(m.body(), acknowledgement):
		return nil // It describes the upstream's leg, not the client's.
	case kind == wire.ReadyForQuery:
		l.loggedIn.Store(true)
	}
	if l.pending = append(l.pending, m...); len(l.pending) > wire.WholeLimit {
		return l.flush()
	}
	return nil
}

func (l *login) authenticate(code uint32, m message) *ending {
	if code == pgproto3.AuthTypeSASL {
		m = l.binding.offer(m, l.clientHasTLS())
	}
	if code == pgproto3.AuthTypeOk && !l.challenged && !l.mayBeTrusted() {
		return errTrust(l.proxy.cfg.Role)
	}
	l.pending = append(l.pending, m...)
	switch code {
	case pgproto3.AuthTypeOk:
		l.authenticated, l.binding = true, channelBinding{} // Later errors have other causes.
		return nil
	case pgproto3.AuthTypeSASLFinal:
		return nil
	case pgproto3.AuthTypeGSSCont:
		// Only the client knows whether this needs an answer. The upstream has
		// challenged it by now, and judges whatever it sends.
		if l.challenged {
			l.startSending()
		}
		return l.flush()
	}
	l.challenged = true
	if e := l.flush(); e != nil || l.sent != nil {
		return e
	}
	return l.passAnswer(code)
}

func (l *login) passAnswer(challenge uint32) *ending {
	m, err := readMessage(l.client, maxAnswerSize)
	if err != nil {
		return fromClient(err)
	}
	if m.kind() != wire.PasswordMessage {
		return errViolation("expected an answer to the authentication request, got a message of type %q", m.kind())
	}
	if challenge == pgproto3.AuthTypeSASL {
		l.binding.choose(m)
	}
	if _, err := l.upstream.Write(m); err != nil {
		return fromUpstream(err)
	}
	return nil
}

func (l *login) flush() *ending {
	_, err := l.client.Write(l.pending)
	if l.pending = l.pending[:0]; err != nil {
		return fromClient(err)
	}
	return nil
}

// mayBeTrusted reports whether the client may have a login that the upstream
// granted on the strength of the proxy's address, user or certificate.
func (l *login) mayBeTrusted() bool {
	cfg := &l.proxy.cfg
	return cfg.AllowTrust || cfg.Role == Connect && isLocal(l.client.RemoteAddr())
}

func isLocal(addr net.Addr) bool {
	switch addr := addr.(type) {
	case *net.TCPAddr:
		return addr.IP.IsLoopback()
	case *net.UnixAddr:
		return true
	}
	return false
}
