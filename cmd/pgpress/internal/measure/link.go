package measure

import (
	"bytes"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/flow"
	"github.com/pgpress/pgpress/internal/memconn"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

// When a link's server sends the rows that it has been given. Neither depends on a clock.
const (
	atEndOfReply time.Duration = math.MaxInt64
	atEachWrite  time.Duration = -1
)

// A link is a real server and a real client, joined in memory and driven by one
// goroutine at a time. What it counts is therefore what a network would carry.
type link struct {
	server, client *pgwire.Conn
	up, down       bytes.Buffer
	encrypted      encryption
	carried        int64 // for the current Cost
}

// An encryption says whether a connection has TLS.
type encryption bool

// The most that PostgreSQL and pgpress put into one record of TLS.
const postgresRecord, fullRecord = 8 << 10, 16 << 10

// carried returns what a write of so many bytes takes on the socket.
func (e encryption) carried(size, record int64) int64 {
	const perRecord = 22 // in TLS 1.3
	if e {
		size += (size + record - 1) / record * perRecord
	}
	return size
}

// A meteredConn is one end of a link.
type meteredConn struct {
	net.Conn
	link *link
}

func (c meteredConn) Write(p []byte) (int, error) {
	c.link.carried += c.link.encrypted.carried(int64(len(p)), fullRecord)
	return c.Conn.Write(p)
}

func newLink(c candidate, linger time.Duration, encrypted encryption) (*link, error) {
	offer, err := c.offer()
	if err != nil {
		return nil, err
	}
	l := &link{encrypted: encrypted}
	cfg := &pgwire.Config{Settings: guc.Default(), Linger: linger, StartupTimeout: -1}
	cfg.Settings.AllowScopeAll = true
	l.server = pgwire.Server(meteredConn{memconn.New(&l.up, &l.down), l}, cfg)
	l.client = pgwire.Client(meteredConn{memconn.New(&l.down, &l.up), l}, &pgwire.ClientConfig{Offer: offer, MergeCopyData: true})
	return l, nil
}

// logIn stands in for a login that is not measured.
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
	return errors.Join(server.Flush(), drain(l.client))
}

// toClient passes plain bytes from the server to the client.
func (l *link) toClient(p []byte) (Cost, error) { return l.carry(p, l.server, l.client) }

// toServer passes plain bytes from the client to the server.
func (l *link) toServer(p []byte) (Cost, error) { return l.carry(p, l.client, l.server) }

func (l *link) carry(p []byte, sender io.Writer, receiver io.Reader) (cost Cost, err error) {
	l.carried = 0
	cost.Compress, err = cpuTime(func() error {
		_, err := sender.Write(p)
		return err
	})
	if err != nil {
		return cost, err
	}
	cost.Bytes = l.carried
	cost.Decompress, err = cpuTime(func() error { return drain(receiver) })
	return cost, err
}

// answers returns what a proxy at one end would have sent to pace its peer, which a link does not do.
func (l *link) answers(end *pgwire.Conn) int64 {
	const size = wire.HeaderSize + records.SignalSize
	if stats := end.Stats(); stats.Columns {
		return size + stats.Received.PlainBytes/flow.ProbeInterval*l.encrypted.carried(size, fullRecord)
	}
	return 0
}

// drain reads all that has been sent.
func drain(receiver io.Reader) error {
	scratch := scratchBuffers.Get().(*[scratchSize]byte)
	defer scratchBuffers.Put(scratch)
	for {
		_, err := receiver.Read(scratch[:])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

const scratchSize = 64 << 10

var scratchBuffers = sync.Pool{New: func() any { return new([scratchSize]byte) }}

func (l *link) close() {
	l.client.Close()
	l.server.Close()
}
