package pgwire

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/flow"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/receive"
	"github.com/pgpress/pgpress/internal/send"
	"github.com/pgpress/pgpress/internal/wire"
)

// A Conn is one end of a connection. It is a net.Conn that carries the plain protocol on
// its user's side and compresses it on the other. [Server] and [Client] make one.
//
// One goroutine may read while another writes. A Read that timed out can be
// repeated, except during a TLS handshake; a failed Write is final.
type Conn struct {
	raw         net.Conn
	secured     atomic.Pointer[tls.Conn]
	certificate atomic.Pointer[tls.Certificate] // that a server presented
	link        *link.Link
	totals      *Totals // may be nil
	cleanup     runtime.Cleanup
	role        role
	phase       atomic.Uint32
	session     atomic.Pointer[guc.Session]

	in       Reader        // its lock guards the next three too
	early    receive.Input // what has been read before the phase was decided
	handover []byte        // a startup packet for the user to read first
	readErr  error

	out        CompressWriter // over socket; its lock guards the next two too
	socket     send.Socket
	halfClosed bool

	closeMu  sync.Mutex
	closeErr error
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
	c.out.init(&c.socket, c.link)
	c.out.SetTrace(t)
	if secured, ok := raw.(*tls.Conn); ok {
		c.secured.Store(secured)
	}
	if paced, ok := link.Beneath[flow.Paced](raw); ok {
		c.link.Flow.Window = paced.Window()
		c.link.Flow.Window.Flush = c.flushSignals
	}
	return c
}

func (c *Conn) flushSignals() {
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	if c.out.err == nil && !c.isClosed() {
		c.out.err = c.out.writer.FlushSignals()
	}
}

// startFraming ends the starting phase. The caller holds the write lock.
func (c *Conn) startFraming(session *guc.Session, options receive.Options) {
	c.session.Store(session)
	c.in.reader.Store(receive.NewReader(&c.early, c.link, options))
	c.out.writer.SetSession(session)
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
	c.in.mu.Lock()
	defer c.in.mu.Unlock()
	for n == 0 && err == nil && len(p) > 0 {
		switch phase := c.phase.Load(); {
		case c.readErr != nil:
			return 0, c.readErr
		case c.isClosed():
			return 0, net.ErrClosed
		case len(c.handover) > 0:
			n = copy(p, c.handover)
			c.handover = c.handover[n:]
		case phase == starting:
			n, err = c.role.readStarting(p)
		case phase == framed:
			n, err = c.in.reader.Load().Read(p)
		default:
			n, err = c.early.Read(p)
			c.link.Received.Opaque(n)
			return n, err
		}
	}
	if errors.Is(err, ErrProtocol) {
		c.readErr = err
	}
	return n, c.in.explain(err)
}

// Write takes plain protocol bytes, cut anywhere. A client sends every whole
// message at once. A server keeps rows back until something follows that the
// client may be waiting for, or a period of [Config.Linger] passes without a
// Write, and for 20 such periods at most.
func (c *Conn) Write(p []byte) (int, error) {
	err := c.out.lock()
	if err != nil {
		return 0, err
	}
	defer c.out.unlock()
	before := c.socket.Written()
	for rest, n := p, 0; len(rest) > 0 && err == nil; rest = rest[n:] {
		switch c.phase.Load() {
		case starting:
			n, err = c.role.writeStarting(rest)
		case framed:
			n, err = len(rest), c.role.writeFramed(rest)
		default:
			n, err = len(rest), c.writeOpaque(rest)
		}
	}
	c.out.err = err
	// Drivers repeat a query after a failure that wrote nothing, so only that returns 0.
	if err != nil && c.socket.Written() == before {
		return 0, err
	}
	return len(p), err
}

func (c *Conn) writeOpaque(p []byte) error {
	c.link.Sent.Opaque(len(p))
	return c.out.writer.WriteBytes(p)
}

// EndFrame is [Comm.EndFrame] for a Conn: what is written next shares no history with
// what was written before. It sends what is pending. If the Writes so far end inside a
// message, the frame ends after that message. A server that calls it before
// ReadyForQuery also keeps the client's next request apart from the earlier ones.
func (c *Conn) EndFrame() error {
	return c.out.do(func() error {
		if c.phase.Load() != framed {
			return nil
		}
		return cmp.Or(c.out.stream.EndFrame(), c.out.stream.Flush())
	})
}

// CloseWrite sends what is pending and shuts down the writing side.
func (c *Conn) CloseWrite() error {
	if err := c.out.lock(); err != nil {
		if !c.isClosed() {
			_ = c.shutDownWrites() // After a failed Write, the peer must still see the end.
		}
		return err
	}
	defer c.out.unlock()
	err := cmp.Or(c.out.stream.Finish(nil), c.shutDownWrites())
	c.out.err = net.ErrClosed
	c.halfClosed = err == nil
	return err
}

// closeGrace is how long a closing connection waits for its peer.
const closeGrace = 2 * time.Second

// Close closes the connection at once if a Write is in flight. Otherwise it
// first sends what is pending, for up to two seconds.
func (c *Conn) Close() error { return c.close(nil) }

// close is the one way to close. It sends a last ErrorResponse, if it is given one.
func (c *Conn) close(fatal *wire.Piece) (err error) {
	defer c.leaveTotals()
	c.closeMu.Lock()
	defer c.closeMu.Unlock()
	if c.out.closing.Swap(true) {
		return c.closeErr
	}
	c.in.closing.Store(true)
	c.role.closing()

	// A Write in flight may be blocked for good, so it is interrupted.
	if fatal == nil && c.out.callers.Load() > 0 {
		c.closeErr = c.raw.Close()
		c.release()
		return c.closeErr
	}

	// Send what is still due. Behind an error, tell the client that nothing more comes.
	cutoff := time.AfterFunc(closeGrace, func() { _ = c.raw.Close() })
	_ = c.raw.SetWriteDeadline(time.Time{})
	c.out.mu.Lock()
	sentError := c.out.stream.EndsInError()
	if c.out.err == nil {
		err = c.out.stream.Finish(fatal)
		sentError = err == nil && (sentError || fatal != nil)
		c.halfClosed = sentError && c.shutDownWrites() == nil
	}
	awaitsClient := sentError && c.halfClosed
	c.out.mu.Unlock()

	if !awaitsClient {
		c.closeErr = cmp.Or(err, c.transport().Close())
		cutoff.Stop()
		c.release()
		return c.closeErr
	}

	// Closing with input unread resets the connection, which can destroy the error on
	// its way. So interrupt the user's Read, and discard input until the client leaves.
	_ = c.raw.SetReadDeadline(time.Now())
	c.release()
	_ = c.raw.SetReadDeadline(time.Time{})
	go func() {
		_, _ = io.Copy(io.Discard, c.raw)
		cutoff.Stop()
		_ = c.raw.Close()
	}()
	return nil
}

// release gives back the connection's memory, once the calls in flight have returned.
func (c *Conn) release() {
	_ = c.out.Close()
	_ = c.in.Close()
	c.out.mu.Lock()
	c.socket.Close()
	c.out.mu.Unlock()
	c.in.mu.Lock()
	c.early.Release()
	c.in.mu.Unlock()
}

func (c *Conn) isClosed() bool { return c.out.closing.Load() }

func (c *Conn) shutDownWrites() error {
	if transport, ok := c.transport().(interface{ CloseWrite() error }); ok {
		return transport.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (c *Conn) transport() net.Conn {
	if secured := c.secured.Load(); secured != nil {
		return secured
	}
	return c.raw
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
	if c.isClosed() {
		return net.ErrClosed
	}
	return set(t)
}
