package server

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/examples/internal/sqlite"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/pgwire"
)

const maxMessage = 64 << 20 // pgproto3 allocates whatever a length field claims

// session is one client's connection after startup.
type session struct {
	server   *Server
	in       *pgproto3.Backend
	settings *guc.Session
	db       *sqlite.Conn
	peer     *peer
	codec    *codec

	statements map[string]*statement
	portals    map[string]*portal
	tx         transaction
	skipping   bool // an extended-query message failed, and no Sync has come yet

	mu     sync.Mutex // held while a message is handled, to keep notifyWhileIdle out
	out    *pgwire.CompressWriter
	idle   bool  // the last message sent was ReadyForQuery, outside any transaction
	broken error // the first failed read or write, which ends the session
}

func newSession(server *Server, in *pgproto3.Backend, out *pgwire.CompressWriter, settings *guc.Session) *session {
	in.SetMaxBodyLen(maxMessage)
	return &session{
		server: server, in: in, out: out, settings: settings, codec: newCodec(),
		statements: map[string]*statement{}, portals: map[string]*portal{},
	}
}

// run serves the client until it leaves. Calling hangUp must end ctx and close the connection.
func (s *session) run(ctx context.Context, hangUp func()) (err error) {
	s.db, err = s.server.database.connect()
	if err != nil {
		s.sendFatal(err)
		return err
	}
	defer s.db.Close()
	defer s.closePortals()
	s.peer = s.server.sessions.add(hangUp)
	defer s.server.sessions.remove(s.peer)
	s.greet()

	var notifier sync.WaitGroup
	notifier.Go(func() { s.notifyWhileIdle(ctx) })
	defer notifier.Wait()
	defer hangUp()

	for {
		message, err := s.in.Receive()
		if _, leaving := message.(*pgproto3.Terminate); leaving {
			return nil
		}
		if err := s.step(ctx, message, err); err != nil {
			return err
		}
	}
}

func (s *session) greet() {
	s.send(&pgproto3.AuthenticationOk{})
	for i := range reported {
		s.send(&reported[i])
	}
	s.send(&s.peer.key)
	s.ready()
}

// step acts on the outcome of one Receive, and returns an error if the session cannot go on.
func (s *session) step(ctx context.Context, message pgproto3.FrontendMessage, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.abandon(receiveError(err))
		return s.broken
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.server.sessions.setCancel(s.peer, cancel)
	s.dispatch(ctx, message)
	return s.broken
}

func (s *session) dispatch(ctx context.Context, message pgproto3.FrontendMessage) {
	switch message := message.(type) {
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail: // the rest of a COPY that failed
	case *pgproto3.Flush:
		s.flush()
	case *pgproto3.Sync:
		s.skipping = false
		s.report(s.commitImplicit())
		s.ready()
	case *pgproto3.Query:
		if !s.skipping {
			s.report(s.simpleQuery(ctx, message.String))
			s.ready()
		}
	default:
		if !s.skipping {
			s.skipping = s.report(s.extendedQuery(ctx, message))
		}
	}
}

// report sends err, if there is one, and fails the transaction.
func (s *session) report(err error) (failed bool) {
	if err == nil {
		return false
	}
	s.send(errorResponse("ERROR", err))
	s.failTransaction()
	s.flush()
	return true
}

func (s *session) warn(code, message string) {
	s.send((*pgproto3.NoticeResponse)(errorResponse("WARNING", &sqlError{code, message})))
}

func (s *session) ready() {
	status := s.tx.status()
	if status == 'I' {
		s.sendNotifications()
	}
	s.send(&pgproto3.ReadyForQuery{TxStatus: status})
	s.flush()
	s.idle = status == 'I'
}

// abandon ends the session because of err, telling the client why if it is still there.
func (s *session) abandon(err error) {
	if !isDisconnect(err) {
		s.sendFatal(err)
	}
	s.broken = err
}

func (s *session) sendFatal(err error) {
	s.send(errorResponse("FATAL", err))
	s.flush()
}

func (s *session) send(message pgproto3.BackendMessage) {
	if s.broken == nil {
		s.broken = s.out.Send(message)
	}
}

func (s *session) put(typ byte, body []byte) {
	if s.broken == nil {
		s.broken = s.out.PutMessage(typ, body)
	}
}

func (s *session) flush() {
	if s.broken == nil {
		s.broken = s.out.Flush()
	}
}
