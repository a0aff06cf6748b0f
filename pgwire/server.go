package pgwire

import (
	"cmp"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/wire"
)

// Server wraps a connection that a PostgreSQL-compatible server has accepted.
// It negotiates during the first Reads. The server sees the startup packet
// without pgpress's parameters, and after that the plain protocol.
func Server(raw net.Conn, cfg *Config) *Conn { return newServer(raw, cfg.withDefaults()).Conn }

// NewListener returns a listener whose connections are wrapped by [Server].
// Accept does no I/O on them.
func NewListener(inner net.Listener, cfg *Config) net.Listener {
	return &listener{inner, cfg.withDefaults()}
}

type listener struct {
	net.Listener
	cfg *Config
}

func (l *listener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return newServer(raw, l.cfg).Conn, nil
}

// A server is the role of a Conn that a client has dialled.
type server struct {
	*Conn
	cfg      *Config
	deadline atomic.Pointer[time.Timer] // for the startup
	requests int                        // for encryption, so far
	linger   linger
	reply    versionReply
	isStack  bool // Accept made the Conn, so no inner server answers the startup
}

func newServer(raw net.Conn, cfg *Config) *server {
	c := newConn(raw, link.Server, cfg.Trace)
	c.link.Flow.Budget = cfg.Budget.inner()
	s := &server{Conn: c, cfg: cfg}
	c.role = s
	cfg.Totals.track(c)
	return s
}

func (s *server) writeFramed(p []byte) error {
	isStarting := s.link.Phase() != link.Ready
	if isStarting {
		p = s.reply.merge(p)
	}
	if err := s.out.stream.Write(p); err != nil {
		return err
	}
	if isStarting && s.link.Phase() == link.Ready {
		s.stopDeadline()
	}
	return s.flushOrLinger()
}

// readFailed tells the client what it did wrong, and closes.
func (s *server) readFailed(err error) {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return // It is common, and the rest allocates.
	}
	refusal := new(guc.Error)
	if errors.Is(err, ErrProtocol) {
		refusal = &guc.Error{Code: sqlstate.ProtocolViolation, Message: err.Error()}
	} else if !errors.As(err, &refusal) {
		return
	}
	if !s.isClosed() {
		s.log().Warn("refusing the connection", zap.Error(err))
		encoded, _ := refusal.Response("FATAL").Encode(nil) // It fails only above 1 GiB.
		fatal := wire.Whole(wire.ErrorResponse, encoded[min(wire.HeaderSize, len(encoded)):])
		_ = s.close(&fatal)
	}
}

func (s *server) closing() { s.stopDeadline() }

func (s *server) startupTimeout() time.Duration { return cmp.Or(s.cfg.StartupTimeout, time.Minute) }

func (s *server) startDeadline() {
	if s.cfg.StartupTimeout >= 0 && s.deadline.Load() == nil {
		s.deadline.Store(time.AfterFunc(s.startupTimeout(), s.closeUnlessReady))
	}
}

func (s *server) closeUnlessReady() {
	if s.link.Phase() != link.Ready {
		s.log().Warn("closing a connection that did not finish its startup", zap.Duration("timeout", s.startupTimeout()))
		_ = s.raw.Close()
	}
}

func (s *server) stopDeadline() {
	if timer := s.deadline.Load(); timer != nil {
		timer.Stop()
	}
}

func (s *server) log() *zap.Logger { return s.cfg.Logger.With(zap.Stringer("client", s.RemoteAddr())) }

// maxLingerPeriods bounds how long a steady trickle of rows can put off a flush.
const maxLingerPeriods = 20

// linger is the state of a server's wait for more output. The write lock guards it.
type linger struct {
	timer   *time.Timer
	periods int  // begun since output became pending; zero if none is
	written bool // during this period
}

// flushOrLinger follows each Write.
func (s *server) flushOrLinger() error {
	l := &s.linger
	if s.cfg.Linger < 0 || !s.out.stream.MayLinger() {
		if l.periods > 0 {
			l.timer.Stop()
			l.periods = 0
		}
		return s.out.stream.Flush()
	}
	if l.periods > 0 {
		l.written = true
	} else {
		s.beginLingerPeriod()
	}
	return nil
}

func (s *server) beginLingerPeriod() {
	l := &s.linger
	l.periods++
	l.written = false
	if l.timer == nil {
		l.timer = time.AfterFunc(s.cfg.Linger, s.endLingerPeriod)
	} else {
		l.timer.Reset(s.cfg.Linger)
	}
}

func (s *server) endLingerPeriod() {
	s.out.mu.Lock()
	defer s.out.mu.Unlock()
	l := &s.linger
	if l.periods == 0 || s.out.err != nil || s.isClosed() {
		return
	}
	if l.written && l.periods < maxLingerPeriods {
		s.beginLingerPeriod()
		return
	}
	l.periods = 0
	s.out.err = s.out.stream.Flush()
}
