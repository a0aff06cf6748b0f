package proxy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// A loginStage is how far the upstream has come in judging the client.
type loginStage uint8

const (
	authenticating loginStage = iota
	authenticated             // it has sent AuthenticationOk
	complete                  // it has sent ReadyForQuery
)

// A login relays the exchange from the startup packet to the first
// ReadyForQuery. It reads from the client only what the upstream has asked
// for, so a query that was sent early waits, unread, for the verdict.
type login struct {
	*session
	startup *startup.Message // without the compression settings
	// distrust is the refusal of a login that is not challenged, or nil if the client may have one.
	distrust *ending

	stage   loginStage
	method  string // as require_auth names it; "none" until the upstream has done its part
	binding channelBinding
	pending []byte // for the client, to leave in one write
}

func (s *session) logIn(ctx context.Context, packet startup.Packet) *ending {
	msg, err := packet.Message()
	if err != nil {
		return fromClient(err)
	}
	s.proxy.upstream.Load().addReplication(msg)
	parameters := msg.Map()
	s.user, s.application = parameters["user"], parameters["application_name"]
	s.database = cmp.Or(parameters["database"], s.user)
	if !s.takeSlot() {
		return end(overLimit, sqlstate.TooManyConnections, "sorry, too many clients already: pgpress is at its --max-connections", "")
	}
	l := &login{session: s, startup: msg, distrust: s.checkTrust(), method: noMethod}
	upstream, e := l.open(ctx)
	if e != nil {
		return e
	}
	s.upstream = upstream
	last := precedent{hadTLS: upstream.hasTLS(), wasChallenged: upstream.isChallenged()}
	if e := l.run(); e != nil {
		if e.outcome == rejected {
			s.proxy.precedents.forget(l.kind(upstream.host))
		}
		return e
	}
	s.proxy.precedents.store(l.kind(upstream.host), last)
	_ = s.client.SetDeadline(time.Time{})
	_ = s.upstream.SetDeadline(time.Time{})
	return nil
}

func (l *login) run() *ending {
	for l.stage != complete {
		m, err := l.upstream.next()
		if err != nil {
			return fromUpstream(err)
		}
		if e := l.handle(m); e != nil {
			return e
		}
	}
	l.phase.store(relaying)
	l.activity.noteLogin(l.noteParameter)
	l.proxy.ledger.assign(l.session, l.application)
	l.warnOfDeclinedExtensions()
	return l.flush()
}

var acknowledgement = []byte(negotiate.AcknowledgementName + "\x00")

func (l *login) handle(m message) *ending {
	if code, ok := m.authType(); ok && l.stage < authenticated {
		return l.authenticate(code, m)
	}
	switch kind := m.kind(); {
	case kind == wire.ErrorResponse:
		return cmp.Or(l.flush(), l.binding.explain(rejection(m)))
	case l.stage < authenticated && !preliminary[kind]:
		return errViolation("pgpress's upstream sent a message of type %q before authentication", kind)
	case kind == wire.ParameterStatus && bytes.HasPrefix(m.body(), acknowledgement):
		return nil // It describes the upstream's leg, not the client's.
	case kind == wire.ParameterStatus:
		l.noteParameter(m.body())
	case kind == wire.BackendKeyData && len(m.body()) >= 4:
		l.backendPID = binary.BigEndian.Uint32(m.body())
		l.proxy.backends.add(l.session, m.body())
	case kind == wire.ReadyForQuery:
		l.stage = complete
	}
	l.pending = append(l.pending, m...)
	if len(l.pending) > wire.WholeLimit {
		return l.flush()
	}
	return nil
}

func (l *login) authenticate(code uint32, m message) *ending {
	if e := l.checkMethod(code, m); e != nil {
		return e
	}
	if code == pgproto3.AuthTypeSASL {
		m = l.binding.offer(m, l.clientHasTLS())
	}
	l.pending = append(l.pending, m...)
	switch code {
	case pgproto3.AuthTypeOk:
		l.stage = authenticated
		l.binding = bindingAbsent // Later errors have other causes.
		return nil
	case pgproto3.AuthTypeSASLFinal:
		return nil
	case pgproto3.AuthTypeGSSCont:
		// Only the client knows whether this needs an answer. The upstream has
		// challenged it by now, and judges whatever it sends.
		l.startSending()
		return l.flush()
	}
	if e := l.flush(); e != nil {
		return e
	}
	if l.sendingEnded != nil {
		return nil // send passes the answer on.
	}
	return l.passAnswer(code)
}

func (l *login) passAnswer(challenge uint32) *ending {
	m, err := readMessage(&l.client, maxAnswerSize)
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
	l.pending = l.pending[:0]
	if err != nil {
		return fromClient(err)
	}
	return nil
}
