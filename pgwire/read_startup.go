package pgwire

import (
	"errors"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/startup"
)

// ReadStartup reads one of the packets that open a connection, and nothing
// beyond it: a *pgproto3.StartupMessage, SSLRequest, GSSEncRequest or
// CancelRequest. Unlike pgproto3 it takes every minor version of protocol 3, as
// a server must; negotiate.Server then makes the reply. Most servers call [Accept],
// which does both.
func ReadStartup(r io.Reader) (pgproto3.FrontendMessage, error) {
	packet, err := startup.Read(r)
	if err != nil && !errors.Is(err, startup.ErrInvalid) {
		return nil, err
	}
	var msg pgproto3.FrontendMessage
	if err == nil {
		msg, err = packet.Decode()
	}
	if err != nil {
		return nil, format.Violation("%w", err)
	}
	return msg, nil
}
