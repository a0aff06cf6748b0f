package pgwire

import (
	"errors"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/receive"
	"github.com/pgpress/pgpress/internal/send"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// A Stack is a connection that [Accept] has started up, for a server that writes
// message by message.
type Stack struct {
	// Cancel is not nil if the connection carries a cancel request. The server
	// acts on it and closes. Startup, Writer and Reader are then nil.
	Cancel *pgproto3.CancelRequest

	// Startup is the client's message without pgpress's parameters, and with the
	// protocol version that was agreed. The server authenticates next.
	Startup *pgproto3.StartupMessage
	// Writer and Reader are paired. Nothing that is written leaves until Flush.
	Writer *CompressWriter
	Reader *Reader

	// Conn has the settings, statistics, addresses, deadlines and TLS state. Any
	// goroutine may close it, to interrupt the server. Its Read and Write fail.
	Conn *Conn
}

var errStacked = errors.New("pgwire: use the Reader and Writer of a Stack, not its Conn")

// Accept takes a connection through its startup. It answers requests for
// encryption, starts TLS if cfg has it, negotiates, and declines the protocol
// options that are not pgpress's. All of cfg applies but Linger.
//
// After an error the client has been told why, if it could be, and raw is closed.
func Accept(raw net.Conn, cfg *Config) (*Stack, error) {
	s := newServer(raw, cfg.withDefaults())
	s.stack = &Stack{Conn: s.Conn}
	if err := s.startStack(); err != nil {
		s.readFailed(err)
		_ = s.Close()
		return nil, err
	}
	return s.stack, nil
}

// startStack plays the inner server until the packet that ends the startup.
func (s *server) startStack() error {
	for {
		packet, err := ReadStartup(s.Conn)
		if err != nil {
			return err
		}
		switch packet := packet.(type) {
		case *pgproto3.StartupMessage:
			packet.ProtocolVersion = min(packet.ProtocolVersion, pgproto3.ProtocolVersion32)
			s.stack.Startup = packet
		case *pgproto3.CancelRequest:
			s.stack.Cancel = packet
		default:
			if err := s.answer('N'); err != nil {
				return err
			}
			continue
		}
		s.readErr = errStacked
		s.socket.Fail(errStacked)
		return nil
	}
}

// buildStack ends the starting phase, as startFraming does for a plain Conn.
func (s *server) buildStack(agreed *negotiate.Agreement, options receive.Options) error {
	s.session.Store(agreed.Settings)
	s.phase.Store(piped)
	// The source holds the Conn, so that Totals does not take it for abandoned.
	source := readingFrom{s.Conn, s.takeEarlyInput()}
	s.stack.Reader = &Reader{receive.NewReader(source, s.link, options)}
	s.stack.Writer = &CompressWriter{agreed: agreed, link: s.link, writer: send.NewWriter(&send.Socket{W: s.transport()}, s.link, agreed.Settings)}
	if agreed.Reply == nil {
		return nil
	}
	return s.stack.Writer.Send(agreed.Reply)
}

// takeEarlyInput returns the rest of the input, from the bytes that were read ahead.
func (s *server) takeEarlyInput() *receive.Input {
	return &receive.Input{Source: s.early.Source, Unread: slices.Clone(s.early.Take(len(s.early.Unread)))}
}

// Close closes the connection, and gives its memory to others. It does not flush,
// and must not be called while the Writer or the Reader is in use. A last
// ErrorResponse that was flushed reaches even a client that is still sending.
func (s *Stack) Close() error {
	if s.Writer == nil {
		return s.Conn.Close()
	}
	_ = s.Writer.Close()
	_ = s.Reader.Close()
	if s.Writer.latest == wire.ErrorResponse {
		return s.Conn.closeBehindError()
	}
	return s.Conn.Close()
}
