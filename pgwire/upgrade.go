package pgwire

import (
	"maps"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/startup"
)

// Upgrade is [Server] for a server that does its own TLS and reads the StartupMessage itself.
// Call it before any answer to that message, with the *tls.Conn if there is one, and go on with
// the connection that it returns. It takes pgpress's parameters out of msg.
//
// If the message has none, Upgrade returns conn itself, and nothing in cfg applies. Otherwise it
// returns a [*Conn]. After an error the client has been told why, and conn is closed.
func Upgrade(conn net.Conn, msg *pgproto3.StartupMessage, cfg *Config) (net.Conn, error) {
	full := &startup.Message{Version: msg.ProtocolVersion}
	for _, name := range slices.Sorted(maps.Keys(msg.Parameters)) {
		full.Parameters = append(full.Parameters, startup.Parameter{Name: name, Value: msg.Parameters[name]})
	}
	rest := withoutOurs(full)
	if slices.Equal(rest.Parameters, full.Parameters) {
		return conn, nil
	}
	s := newServer(conn, cfg.withDefaults())
	s.startDeadline()
	packet := full.Packet()
	s.link.Received.StartupPacket(packet)
	if err := s.handle(packet); err != nil {
		s.readFailed(err)
		_ = s.Close()
		return nil, err
	}
	s.handover = nil
	clear(msg.Parameters)
	maps.Copy(msg.Parameters, rest.Map())
	return s.Conn, nil
}
