//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// readSize is how much a consumer asks for at once.
const readSize = 128 << 10

// A session is a real CompressWriter and a real Client that have logged in, with
// memory in place of the network. Each can work without the other.
type session struct {
	writer *pgwire.CompressWriter
	client *pgwire.Conn
	sink   struct{ io.Writer } // where the writer's bytes go
	source memoryConn          // where the client's come from
}

// defaults permits every mode, and changes nothing else.
func defaults() guc.Settings {
	settings := guc.Default()
	settings.AllowScopeAll = true
	return settings
}

// framed gives each reply a frame of its own, so that a reply that is sent
// again gains nothing from the time before.
func framed() guc.Settings {
	settings := defaults()
	settings.TransactionFrame = true
	return settings
}

func startupMessage(parameters map[string]string) *pgproto3.StartupMessage {
	return &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: parameters}
}

// greeting is a server's answer to a login that needs no password.
var greeting = wire.Append(wire.Append(nil, wire.Authentication, make([]byte, 4)), wire.ReadyForQuery, []byte("I"))

func newSession(m mode, settings guc.Settings) *session {
	s := new(session)
	agreed := get(negotiate.Server(startupMessage(m.offer.Parameters()), settings))
	s.writer = pgwire.NewCompressWriter(pgwire.NewSocketWriter(&s.sink), agreed)
	s.client = pgwire.Client(&s.source, &pgwire.ClientConfig{Offer: m.offer})
	get(s.client.Write(get(startupMessage(map[string]string{"user": "bench"}).Encode(nil))))
	s.source.Reset(s.encode(greeting))
	must(skipReply(pgproto3.NewFrontend(s.client, nil)))
	if got := s.client.Stats().Terms; got.Format != m.offer.Format || got.Extensions != m.offer.Extensions {
		must(fmt.Errorf("%s was negotiated as %+v", m.name, got))
	}
	return s
}

// skipReply reads up to ReadyForQuery.
func skipReply(f *pgproto3.Frontend) error {
	for {
		msg, err := f.Receive()
		if _, done := msg.(*pgproto3.ReadyForQuery); done || err != nil {
			return err
		}
	}
}

// write puts a reply message by message, as a server does.
func (s *session) write(reply []byte, to io.Writer) error {
	s.sink.Writer = to
	for typ, body, rest, ok := wire.Cut(reply); ok; typ, body, rest, ok = wire.Cut(rest) {
		if err := s.writer.PutMessage(typ, body); err != nil {
			return err
		}
	}
	return s.writer.Flush()
}

// encode returns what the writer makes of a reply.
func (s *session) encode(reply []byte) []byte {
	var sent bytes.Buffer
	must(s.write(reply, &sent))
	s.sink.Writer = nil
	return sent.Bytes()
}

// read takes size plain bytes out of what was sent, through a buffer.
func (s *session) read(sent []byte, size int, buffer []byte) error {
	for s.source.Reset(sent); size > 0; {
		n, err := s.client.Read(buffer)
		if size -= n; err != nil {
			return err
		}
	}
	return nil
}

// verify fails unless the client turns what was sent back into the reply.
func (s *session) verify(sent, reply []byte) {
	s.source.Reset(sent)
	got := make([]byte, len(reply))
	if get(io.ReadFull(s.client, got)); !bytes.Equal(got, reply) {
		must(errors.New("the client did not get the reply that was sent"))
	}
}

func (s *session) close() {
	s.writer.Close()
	s.client.Close()
}

// A memoryConn is a net.Conn that reads from memory and writes to nowhere.
type memoryConn struct {
	net.Conn // nil: a Client asks for no address
	source   bytes.Reader
}

func (c *memoryConn) Reset(p []byte)                 { c.source.Reset(p) }
func (c *memoryConn) Read(p []byte) (int, error)     { return c.source.Read(p) }
func (*memoryConn) Write(p []byte) (int, error)      { return len(p), nil }
func (*memoryConn) SetWriteDeadline(time.Time) error { return nil }
func (*memoryConn) Close() error                     { return nil }
