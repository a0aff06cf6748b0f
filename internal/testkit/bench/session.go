//go:build linux

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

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
	pipe   pipe
}

func newSession(m mode, settings guc.Settings) *session {
	s := new(session)
	agreed := get(negotiate.Server(startupMessage(m.offer.Parameters()), settings))
	s.writer = pgwire.NewCompressWriter(pgwire.NewSocketWriter(&s.sink), agreed)
	s.client = pgwire.Client(&s.source, &pgwire.ClientConfig{Offer: m.offer})
	get(s.client.Write(startupPacket))
	s.source.Reset(s.encode(greeting))
	must(skipReply(s.client))
	if got := s.client.Stats().Terms; got.Format != m.offer.Format || got.Extensions != m.offer.Extensions {
		must(fmt.Errorf("%s was negotiated as %+v", m.name, got))
	}
	return s
}

// put puts messages one by one, as a server does.
func (s *session) put(messages []byte, to io.Writer) error {
	s.sink.Writer = to
	for typ, body, rest, ok := wire.Cut(messages); ok; typ, body, rest, ok = wire.Cut(rest) {
		if err := s.writer.PutMessage(typ, body); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) write(reply []byte, to io.Writer) error {
	return cmp.Or(s.put(reply, to), s.writer.Flush())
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

// carry passes a reply from the writer straight to the client, and returns its
// size on the way.
func (s *session) carry(reply, buffer []byte) int {
	s.pipe = pipe{session: s, buffer: buffer}
	if must(s.write(reply, &s.pipe)); s.pipe.received != len(reply) {
		must(fmt.Errorf("the client got %d bytes of %d", s.pipe.received, len(reply)))
	}
	return s.pipe.sent
}

// A pipe has a session's client read all that is written, at once.
type pipe struct {
	*session
	buffer         []byte
	sent, received int
}

func (p *pipe) Write(sent []byte) (int, error) {
	p.sent += len(sent)
	for p.source.Reset(sent); ; {
		n, err := p.client.Read(p.buffer)
		if p.received += n; errors.Is(err, errDrained) {
			return len(sent), nil
		} else if err != nil {
			return 0, err
		}
	}
}

func (s *session) close() {
	s.writer.Close()
	s.client.Close()
}

// errDrained stands in for waiting. Unlike io.EOF it may come in mid-message.
var errDrained = errors.New("nothing more has been sent")

// A memoryConn is a net.Conn that reads from memory and writes to nowhere.
type memoryConn struct {
	net.Conn // nil: a Client asks for no address
	source   bytes.Reader
}

func (c *memoryConn) Read(p []byte) (int, error) {
	if c.source.Len() == 0 {
		return 0, errDrained
	}
	return c.source.Read(p)
}

func (c *memoryConn) Reset(p []byte)                 { c.source.Reset(p) }
func (*memoryConn) Write(p []byte) (int, error)      { return len(p), nil }
func (*memoryConn) SetWriteDeadline(time.Time) error { return nil }
func (*memoryConn) Close() error                     { return nil }
