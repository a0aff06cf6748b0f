package server

import (
	"context"
	"net"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// serve puts pgpress between a connection and its session. The session then reads and writes
// plain messages, and never sees a wrapper.
func (s *Server) serve(ctx context.Context, hangUp func(), conn net.Conn, startup *pgproto3.StartupMessage) error {
	agreed, err := negotiate.Server(startup, s.config.Settings)
	if err != nil {
		return refuse(conn, err)
	}

	// The writer compresses as agreed.Settings say at the time, and ends frames by itself.
	out := pgwire.NewCompressWriter(pgwire.NewSocketWriter(conn), agreed)
	defer out.Close()
	out.SetTrace(s.config.Trace)

	// Paired with the writer, the reader knows when the client may compress too.
	in := pgwire.NewReader(conn)
	defer in.Close()
	in.Pair(out)

	if agreed.Reply != nil { // names the options that were declined
		if err := out.Send(agreed.Reply); err != nil {
			return err
		}
	}
	// A real server would authenticate here.

	session := newSession(s, pgproto3.NewBackend(in, nil), out, agreed.Settings)
	return session.run(ctx, hangUp)
}
