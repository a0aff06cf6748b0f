package pgwire

import (
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/receive"
	"github.com/pgpress/pgpress/internal/send"
)

// A Conn is a net.Conn that carries the plain protocol on its user's side and
// compresses it on the other. [Server] and [Client] make one.
//
// One goroutine may read while another writes. A Read that timed out can be
// repeated, except during a TLS handshake; a failed Write is final.
type Conn struct {
	raw     net.Conn
	secured atomic.Pointer[tls.Conn]
	link    *link.Link
	totals  *Totals // may be nil
	role    role
	phase   atomic.Uint32
	session atomic.Pointer[guc.Session]

	readMu   sync.Mutex
	early    receive.Input // what has been read before the phase was decided
	handover []byte        // a startup packet for the user to read first
	reader   *receive.Reader
	readErr  error

	writeMu    sync.Mutex
	writers    atomic.Int32 // calls of the user's that hold writeMu or wait for it
	socket     send.Socket
	writer     *send.Writer // over socket
	stream     *send.Stream // over writer
	halfClosed bool

	closed    atomic.Bool
	closeOnce sync.Once
	closeErr  error
}

// The phases of a Conn.
const (
	starting uint32 = iota // no StartupMessage yet
	framed                 // messages pass through the reader and the stream
	piped                  // the bytes are not ours to understand
)

// A role is how a server and a client differ.
type role interface {
	// readStarting and writeStarting serve until the phase changes. They may
	// do nothing but change it, and are then followed by an ordinary call.
	readStarting(p []byte) (int, error)
	writeStarting(p []byte) (int, error)
	// writeFramed takes what the user writes from then on.
	writeFramed(p []byte) error
	// readFailed and closing are called with no lock held.
	readFailed(err error)
	closing()
}

func newConn(raw net.Conn, end link.End, t Trace) *Conn {
	c := &Conn{raw: raw, link: link.New(end), early: receive.Input{Source: raw}, socket: send.Socket{W: raw}}
	c.writer = send.NewWriter(&c.socket, c.link, nil)
	if secured, ok := raw.(*tls.Conn); ok {
		c.secured.Store(secured)
	}
	c.link.SetTrace(t.Writer, t.Regress)
	return c
}

// startFraming ends the starting phase. The caller holds the write lock.
func (c *Conn) startFraming(session *guc.Session, options receive.Options) {
	c.session.Store(session)
	c.reader = receive.NewReader(&c.early, c.link, options)
	c.writer.SetSession(session)
	c.stream = send.NewStream(c.writer)
	c.phase.Store(framed)
}

// Read reads plain protocol bytes.
func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.read(p)
	if err != nil {
		c.role.readFailed(err)
	}
	return n, err
}

func (c *Conn) read(p []byte) (n int, err error) {
	c.readMu.Lock()
	defer c.readMu.Unlock()
	for n == 0 && err == nil && len(p) > 0 {
		switch phase := c.phase.Load(); {
		case c.readErr != nil:
			return 0, c.readErr
		case c.closed.Load():
			return 0, net.ErrClosed
		case len(c.handover) > 0:
			n = copy(p, c.handover)
			c.handover = c.handover[n:]
		case phase == starting:
			n, err = c.role.readStarting(p)
		case phase == framed:
			n, err = c.reader.Read(p)
		default:
			n, err = c.early.Read(p)
			c.link.Received.Opaque(n)
			return n, err
		}
	}
	if errors.Is(err, ErrProtocol) {
		c.readErr = err
	} else if err != nil && c.closed.Load() {
		err = net.ErrClosed // not the deadline with which Close interrupted us
	}
	return n, err
}

// Settings returns a server connection's settings, for a server that handles
// SET and SHOW itself. It is nil on a client, and until the StartupMessage has been read.
func (c *Conn) Settings() *guc.Session {
	if c.link.End == link.Client {
		return nil
	}
	return c.session.Load()
}

// Stats may be called at any time, from any goroutine.
func (c *Conn) Stats() Stats { return statsOf(c.link) }

// ConnectionState describes the TLS beneath the compression. Its
// HandshakeComplete is false if there is none.
func (c *Conn) ConnectionState() tls.ConnectionState {
	if secured := c.secured.Load(); secured != nil {
		return secured.ConnectionState()
	}
	return tls.ConnectionState{}
}

// NetConn returns the connection that was wrapped. Reading or writing it
// corrupts the stream.
func (c *Conn) NetConn() net.Conn { return c.raw }

// LocalAddr implements net.Conn.
func (c *Conn) LocalAddr() net.Addr { return c.raw.LocalAddr() }

// RemoteAddr implements net.Conn.
func (c *Conn) RemoteAddr() net.Addr { return c.raw.RemoteAddr() }

// SetDeadline implements net.Conn.
func (c *Conn) SetDeadline(t time.Time) error { return c.unlessClosed(c.raw.SetDeadline, t) }

// SetReadDeadline implements net.Conn.
func (c *Conn) SetReadDeadline(t time.Time) error { return c.unlessClosed(c.raw.SetReadDeadline, t) }

// SetWriteDeadline implements net.Conn. It also governs rows that leave after
// their Write has returned.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.unlessClosed(c.raw.SetWriteDeadline, t) }

// unlessClosed keeps the user's deadlines away from those that Close sets.
func (c *Conn) unlessClosed(set func(time.Time) error, t time.Time) error {
	if c.closed.Load() {
		return net.ErrClosed
	}
	return set(t)
}
