package measure

import (
	"bytes"
	"errors"
	"math"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/pgwire"
)

// A link is a real server and a real client, joined in memory and driven by one
// goroutine. What it counts is therefore what a network would carry.
type link struct {
	server, client *pgwire.Conn
	up, down       bytes.Buffer
	scratch        []byte
	result         Result
}

func newLink(c candidate) (*link, error) {
	offer, err := c.offer()
	if err != nil {
		return nil, err
	}
	l := &link{scratch: make([]byte, 64<<10), result: Result{Format: c.format.String(), Method: c.method, Extension: c.flag()}}
	// No linger ever expires, so the bytes do not depend on the database's pace.
	cfg := &pgwire.Config{Settings: guc.Default(), Linger: math.MaxInt64, StartupTimeout: -1}
	cfg.Settings.AllowScopeAll = true
	l.server = pgwire.Server(&memoryConn{in: &l.up, out: &l.down}, cfg)
	l.client = pgwire.Client(&memoryConn{in: &l.down, out: &l.up}, &pgwire.ClientConfig{Offer: offer})
	return l, l.logIn()
}

func (l *link) logIn() error {
	client := pgproto3.NewFrontend(l.client, l.client)
	server := pgproto3.NewBackend(l.server, l.server)
	client.Send(&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "measure"},
	})
	if err := client.Flush(); err != nil {
		return err
	}
	if _, err := startup.Read(l.server); err != nil {
		return err
	}
	server.Send(&pgproto3.AuthenticationOk{})
	server.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
	return errors.Join(server.Flush(), l.receive())
}

// carry passes a part of the reply from the server to the client.
func (l *link) carry(p []byte) error {
	sending, err := cpuTime(func() error {
		_, err := l.server.Write(p)
		return err
	})
	if err != nil {
		return err
	}
	l.result.Bytes += int64(l.down.Len())
	receiving, err := cpuTime(l.receive)
	l.result.Compress += sending
	l.result.Decompress += receiving
	return err
}

func (l *link) receive() error {
	for {
		_, err := l.client.Read(l.scratch)
		if errors.Is(err, errDrained) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (l *link) close() {
	l.client.Close()
	l.server.Close()
}
