package pgwire

import (
	"net"

	"github.com/jackc/pgx/v5/pgproto3"
)

// A Stack is a connection that [Accept] has started up, for a server that writes
// message by message. Its Writer and Reader are the two halves of its Conn.
type Stack struct {
	// Cancel is not nil if the connection carries a cancel request. The server
	// acts on it and closes. Startup, Writer and Reader are then nil.
	Cancel *pgproto3.CancelRequest

	// Startup is the client's message without pgpress's parameters, and with the
	// protocol version that was agreed. The server authenticates next.
	Startup *pgproto3.StartupMessage
	// Writer and Reader are paired. The Writer may hold messages until Flush.
	Writer *CompressWriter
	Reader *Reader

	// Conn has the settings, statistics, addresses, deadlines and TLS state. Any
	// goroutine may close it, to interrupt the server.
	Conn *Conn
}

// Accept takes a connection through its startup. It answers requests for
// encryption, starts TLS if cfg has it, negotiates, and declines the protocol
// options that are not pgpress's. All of cfg applies but Linger.
//
// After an error the client has been told why, if it could be, and raw is closed.
func Accept(raw net.Conn, cfg *Config) (stack *Stack, err error) {
	full := cfg.withDefaults()
	full.Linger = -1
	s := newServer(raw, full)
	s.isStack = true
	for stack == nil && err == nil {
		stack, err = s.acceptPacket()
	}
	if err != nil {
		s.readFailed(err)
		_ = s.Close()
		return nil, err
	}
	return stack, nil
}

// acceptPacket answers a packet that the Conn leaves to its user. The Stack is nil
// if the startup goes on.
func (s *server) acceptPacket() (*Stack, error) {
	packet, err := ReadStartup(s.Conn)
	if err != nil {
		return nil, err
	}
	switch packet := packet.(type) {
	case *pgproto3.CancelRequest:
		return &Stack{Conn: s.Conn, Cancel: packet}, nil
	case *pgproto3.StartupMessage:
		packet.ProtocolVersion = min(packet.ProtocolVersion, pgproto3.ProtocolVersion32)
		if reply := s.out.agreed.Reply; reply != nil {
			err = s.out.Send(reply)
		}
		return &Stack{Conn: s.Conn, Startup: packet, Writer: &s.out, Reader: &s.in}, err
	}
	return nil, s.answer('N')
}

// Close is [Conn.Close]. A last ErrorResponse reaches even a client that is still sending.
func (s *Stack) Close() error { return s.Conn.Close() }
