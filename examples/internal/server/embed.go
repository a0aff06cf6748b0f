package server

import (
	"context"
	"net"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/pgwire"
)

// serve puts pgpress between a connection and its session. The session then reads and writes
// plain messages, and never sees a wrapper.
func (s *Server) serve(ctx context.Context, hangUp func(), raw net.Conn) error {
	stack, err := pgwire.Accept(raw, &pgwire.Config{Settings: s.config.Settings, TLS: s.config.TLS, Trace: s.config.Trace})
	if err != nil {
		return err
	}
	defer stack.Close()
	if stack.Cancel != nil {
		s.sessions.cancel(stack.Cancel)
		return nil
	}
	// A real server would authenticate here.

	// The writer compresses as the settings say at the time, and ends frames by itself.
	session := newSession(s, pgproto3.NewBackend(stack.Reader, stack.Conn), stack.Writer, stack.Conn.Settings())
	return session.run(ctx, hangUp)
}
