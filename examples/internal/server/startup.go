package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/pgwire"
)

const (
	startupTimeout    = time.Minute
	maxStartupPackets = 3 // GSSEncRequest, SSLRequest, StartupMessage
)

// reported holds the parameters that every client is told at startup.
var reported = []pgproto3.ParameterStatus{
	{Name: "server_version", Value: "15.0 (pgpress example)"},
	{Name: "server_encoding", Value: "UTF8"},
	{Name: "client_encoding", Value: "UTF8"},
	{Name: "DateStyle", Value: "ISO, MDY"},
	{Name: "TimeZone", Value: "UTC"},
	{Name: "integer_datetimes", Value: "on"},
	{Name: "standard_conforming_strings", Value: "on"},
}

// readStartup answers what precedes the StartupMessage, and returns the connection to go on with.
// After a cancel request there is no message.
func (s *Server) readStartup(conn net.Conn) (net.Conn, *pgproto3.StartupMessage, error) {
	if err := conn.SetDeadline(time.Now().Add(startupTimeout)); err != nil {
		return nil, nil, err
	}
	for range maxStartupPackets {
		packet, err := pgwire.ReadStartup(conn)
		if err != nil {
			return nil, nil, refuse(conn, receiveError(err))
		}
		switch packet := packet.(type) {
		case *pgproto3.StartupMessage:
			return conn, packet, conn.SetDeadline(time.Time{})
		case *pgproto3.CancelRequest:
			s.sessions.cancel(packet)
			return nil, nil, nil
		case *pgproto3.SSLRequest:
			conn, err = s.startTLS(conn)
		default:
			_, err = io.WriteString(conn, "N")
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, refuse(conn, errorf(protocolViolation, "too many encryption requests"))
}

func (s *Server) startTLS(conn net.Conn) (net.Conn, error) {
	if _, encrypted := conn.(*tls.Conn); encrypted || s.config.TLS == nil {
		_, err := io.WriteString(conn, "N")
		return conn, err
	}
	_, err := io.WriteString(conn, "S")
	return tls.Server(conn, s.config.TLS), err
}

// refuse tells a client that has no session yet why it gets none, and returns err.
func refuse(conn net.Conn, err error) error {
	if response, encodeErr := errorResponse("FATAL", err).Encode(nil); encodeErr == nil && !isDisconnect(err) {
		_, _ = conn.Write(response) // the connection ends either way
	}
	return err
}

// receiveError classes a failed read: unless the client is gone, it has broken the protocol.
func receiveError(err error) error {
	if isDisconnect(err) && !errors.Is(err, pgwire.ErrProtocol) {
		return err
	}
	return errorf(protocolViolation, "%v", err)
}

func isDisconnect(err error) bool {
	var socket *net.OpError
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &socket)
}
