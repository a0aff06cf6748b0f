package pgwire

import (
	"cmp"
	"errors"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/wire"
)

// closeGrace is how long a closing connection waits for its peer.
const closeGrace = 2 * time.Second

type halfCloser interface{ CloseWrite() error }

// Close closes the connection at once if a Write is in flight. Otherwise it
// first sends what is pending, for up to two seconds.
func (c *Conn) Close() error { return c.close(nil) }

// CloseWrite sends what is pending and shuts down the writing side.
func (c *Conn) CloseWrite() error {
	if err := c.lockForWriting(); err != nil {
		return err
	}
	defer c.unlockAfterWriting()
	err := cmp.Or(c.finishWriting(nil), c.shutDownWrites())
	c.halfClosed = c.halfClosed || err == nil
	return err
}

// close closes the connection, after a last word if one is given and can be said.
func (c *Conn) close(fatal *pgproto3.ErrorResponse) error {
	return c.closeBy(func() error {
		if fatal == nil && c.writers.Load() > 0 {
			return c.abort()
		}
		return c.closeGracefully(func() (bool, error) { return c.sayLast(fatal) })
	})
}

// closeBehindError closes a Stack whose own Writer has sent a last ErrorResponse.
func (c *Conn) closeBehindError() error {
	return c.closeBy(func() error {
		return c.closeGracefully(func() (bool, error) { return c.shutDownWrites() == nil, nil })
	})
}

// closeBy closes the connection in the way that its first caller gives.
func (c *Conn) closeBy(way func() error) error {
	c.closeOnce.Do(func() {
		c.closed.Store(true)
		c.role.closing()
		c.closeErr = way()
	})
	c.leaveTotals()
	return c.closeErr
}

func (c *Conn) abort() error {
	err := c.raw.Close()
	c.releaseWriter()
	c.releaseReader()
	return err
}

func (c *Conn) closeGracefully(finish func() (endedInError bool, err error)) error {
	cutoff := time.AfterFunc(closeGrace, func() { _ = c.raw.Close() })
	endedInError, err := finish()
	c.releaseWriter()
	if endedInError {
		c.awaitDeparture(cutoff)
		return nil
	}
	err = cmp.Or(err, c.transport().Close())
	cutoff.Stop()
	c.releaseReader()
	return err
}

// sayLast sends all that is still due. It reports whether the writing side has
// been shut down behind an ErrorResponse.
func (c *Conn) sayLast(fatal *pgproto3.ErrorResponse) (endedInError bool, err error) {
	_ = c.raw.SetWriteDeadline(time.Time{})
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	sentError := c.phase.Load() == framed && c.stream.EndsInError()
	if c.socket.Err() != nil {
		return c.halfClosed && sentError, nil
	}
	err = c.finishWriting(fatal)
	return err == nil && (fatal != nil || sentError) && c.shutDownWrites() == nil, err
}

// awaitDeparture discards input until the client leaves. Closing with input
// unread resets the connection, which can destroy an error that is on its way.
func (c *Conn) awaitDeparture(cutoff *time.Timer) {
	_ = c.raw.SetReadDeadline(time.Now())
	c.releaseReader()
	_ = c.raw.SetReadDeadline(time.Time{})
	go func() {
		_, _ = io.Copy(io.Discard, c.raw)
		cutoff.Stop()
		_ = c.raw.Close()
	}()
}

// finishWriting sends what is pending. The caller holds the write lock.
func (c *Conn) finishWriting(fatal *pgproto3.ErrorResponse) error {
	if c.socket.Err() != nil {
		return c.socket.Err()
	}
	defer c.socket.Fail(net.ErrClosed)
	var last *wire.Piece
	if fatal != nil {
		encoded, err := fatal.Encode(nil)
		if err != nil {
			return err
		}
		message := wire.Whole(wire.ErrorResponse, encoded[wire.HeaderSize:])
		last = &message
	}
	switch {
	case c.phase.Load() == framed:
		return c.stream.Finish(last)
	case last != nil:
		return cmp.Or(c.writer.Put(*last), c.writer.Flush())
	}
	return nil
}

func (c *Conn) shutDownWrites() error {
	if secured := c.secured.Load(); secured != nil {
		return secured.CloseWrite()
	}
	if raw, ok := c.raw.(halfCloser); ok {
		return raw.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (c *Conn) transport() net.Conn {
	if secured := c.secured.Load(); secured != nil {
		return secured
	}
	return c.raw
}

func (c *Conn) releaseWriter() {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	c.socket.Fail(net.ErrClosed)
	if c.phase.Load() == framed {
		c.stream.Close()
	}
}

func (c *Conn) releaseReader() {
	c.readMu.Lock()
	defer c.readMu.Unlock()
	c.early.Release()
	if c.phase.Load() == framed {
		c.reader.Close()
	}
}
