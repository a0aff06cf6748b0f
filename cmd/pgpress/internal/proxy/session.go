package proxy

import (
	"bytes"
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// lastWordGrace is how long a client that is being sent away has to take its error.
const lastWordGrace = time.Second

// A phase is how far a session has come.
type phase uint32

const (
	loggingIn     phase = iota
	relaying            // from the first ReadyForQuery
	upstreamEnded       // the client may still have data to take
)

type atomicPhase struct{ value atomic.Uint32 }

func (a *atomicPhase) load() phase { return phase(a.value.Load()) }

func (a *atomicPhase) store(p phase) { a.value.Store(uint32(p)) }

// A session is one client's connection.
type session struct {
	proxy        *Proxy
	began        time.Time
	origin       origin
	client       clientConn
	clientSocket *socket
	upstream     *upstreamConn // nil until the upstream has answered

	user, database string
	application    string // as the server last reported it
	backendPID     uint32
	detours        Traffic             // of the connections that led to no login
	offer          negotiate.Offer     // the Config's, as the client's settings change it
	settings       []startup.Parameter // that Connect passes on
	ignoreAbort    func() bool
	// sendingEnded is nil until the client's messages flow, and closed when they end.
	sendingEnded chan struct{}

	// The two directions and the watchdog share these.
	phase           atomicPhase
	activity        activity
	hasSlot         atomic.Bool
	clientIsDone    atomic.Bool            // it has sent Terminate, or shut down its writing side
	clientLeftEarly atomic.Bool            // it shut down with a request or a transaction open, and no Terminate
	cause           atomic.Pointer[ending] // the first failure of the client's leg
}

func newSession(p *Proxy, conn net.Conn) *session {
	s := &session{proxy: p, began: time.Now(), origin: p.originOf(conn), clientSocket: p.newClientSocket(conn)}
	leg := *p.clientLeg
	if p.cfg.Role == Connect {
		s.offer = p.cfg.Offer
		leg.GetSettingsForClient = s.takeSettings
	}
	s.client.Conn = pgwire.Server(s.clientSocket, &leg)
	s.ignoreAbort = context.AfterFunc(p.aborted, func() {
		time.AfterFunc(lastWordGrace, func() { _ = conn.Close() })
	})
	p.ledger.enter()
	return s
}

func (s *session) run() {
	ctx, cancel := context.WithDeadline(s.proxy.aborted, s.loginDeadline())
	defer cancel()
	_ = s.client.SetDeadline(s.loginDeadline())
	packet, e := s.admit()
	if e != nil {
		s.refuse(e)
		return
	}
	if packet.Code() == startup.CancelRequest {
		s.forwardCancel(ctx, packet)
		return
	}
	if e := s.logIn(ctx, packet); e != nil {
		s.refuse(e)
		return
	}
	// A new goroutine sheds the deep stack of the TLS handshakes.
	go s.relay()
}

func (s *session) hasLoggedIn() bool { return s.phase.load() != loggingIn }

func (s *session) loginDeadline() time.Time { return s.began.Add(s.proxy.cfg.StartupTimeout) }

// readStartup returns a StartupMessage or a CancelRequest. Nothing else may
// pass: the proxy could not see how such a client is authenticated.
func (s *session) readStartup() (startup.Packet, *ending) {
	for wasDeniedTLS := false; ; {
		packet, err := startup.Read(&s.client)
		if err != nil {
			e := fromNewClient(err)
			if e == errAbandoned && wasDeniedTLS {
				e = errLeftForTLS
			}
			return nil, e
		}
		wasDeniedTLS = packet.Code() == startup.SSLRequest
		switch code := packet.Code(); {
		case packet.IsMessage(), code == startup.CancelRequest:
			return packet, nil
		case code != startup.SSLRequest && code != startup.GSSEncRequest:
			return nil, end(rejected, sqlstate.FeatureNotSupported, "unsupported frontend protocol: pgpress speaks version 3", "")
		}
		// With a certificate, pgwire answers these itself. It also limits their number.
		if _, err := s.client.Write([]byte{'N'}); err != nil {
			return nil, fromClient(err)
		}
	}
}

func (s *session) takeSlot() bool {
	select {
	case s.proxy.slots <- struct{}{}:
		s.hasSlot.Store(true)
		return true
	default:
		return false
	}
}

func (s *session) releaseSlot() {
	if s.hasSlot.Swap(false) {
		<-s.proxy.slots
	}
}

func (s *session) closeUpstream() {
	if s.upstream != nil {
		s.upstream.socket.resetIfBacklogged()
		_ = s.upstream.Close()
	}
	s.proxy.backends.remove(s)
	s.releaseSlot()
}

// refuse ends a session that has not logged in.
func (s *session) refuse(e *ending) {
	if s.proxy.aborted.Err() != nil {
		e = errShutDown
	}
	s.closeUpstream()
	if e.outcome != abandoned {
		_ = s.client.SetWriteDeadline(time.Now().Add(lastWordGrace))
		_, _ = s.client.Write(e.response()) // The log has it, if the client is gone.
	}
	s.finish(e.outcome, e)
}

// finish closes the client's leg. The reason may be nil.
func (s *session) finish(how outcome, reason *ending) {
	_ = s.client.Close()
	if s.sendingEnded != nil {
		<-s.sendingEnded
	}
	s.ignoreAbort()
	s.log(how, reason)
	s.proxy.ledger.leave(s, how)
	<-s.proxy.sockets
	s.proxy.running.Done()
}

func (s *session) clientHasTLS() bool { return s.client.ConnectionState().HandshakeComplete }

// noteParameter follows the application's name, which JDBC for one sets only after its login.
func (s *session) noteParameter(status []byte) {
	name, isName := bytes.CutPrefix(status, []byte("application_name\x00"))
	if !isName {
		return
	}
	s.application = string(bytes.TrimSuffix(name, []byte{0}))
	if s.hasLoggedIn() {
		s.proxy.ledger.assign(s, s.application)
	}
}
