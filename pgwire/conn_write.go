package pgwire

import (
	"cmp"
	"net"
	"time"

	"github.com/pgpress/pgpress/internal/wire"
)

// Write takes plain protocol bytes, cut anywhere. A client sends every whole
// message at once. A server keeps rows back for up to [Config.Linger] after the
// last Write, unless something follows that the client may be waiting for.
func (c *Conn) Write(p []byte) (int, error) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	c.writing.Store(true)
	defer c.writing.Store(false)
	if c.closed.Load() {
		return 0, net.ErrClosed
	}
	if c.socket.err != nil || len(p) == 0 {
		return 0, c.socket.err
	}
	before := c.socket.written
	err := c.write(p)
	// Drivers repeat a query after a failure that wrote nothing, so only that returns 0.
	if c.socket.err = cmp.Or(c.socket.err, err); err != nil && c.socket.written == before {
		return 0, err
	}
	return len(p), err
}

func (c *Conn) write(p []byte) error {
	for c.phase.Load() == starting && len(p) > 0 {
		n, err := c.role.writeStarting(p)
		if p = p[n:]; err != nil {
			return err
		}
	}
	if c.phase.Load() != framed {
		return c.writeRaw(p)
	}
	c.linger.awaited = false
	if err := c.splitter.Split(p, c.role.put); err != nil {
		return err
	}
	if c.linger.period > 0 && !c.linger.awaited && c.writer.policy != nil {
		c.flushLater()
		return nil
	}
	c.linger.cancel()
	return c.writer.Flush()
}

func (c *Conn) writeRaw(p []byte) error {
	c.link.sent.outside.Add(int64(len(p)))
	c.socket.write(p)
	return c.socket.err
}

// maxLingers bounds how long a steady trickle of rows can put off a flush.
const maxLingers = 20

// linger is the state of a server's wait for more output.
type linger struct {
	period  time.Duration
	awaited bool // this Write has a message that the peer may be waiting for
	timer   *time.Timer
	waits   int // periods begun since output became pending
	written bool
}

// see notes whether more output usually follows a message. In COPY BOTH a
// commit may be waiting for the standby's answer to any of them.
func (l *linger) see(piece wire.Piece, copyBoth bool) {
	isRow := piece.Type == wire.RowDescription || piece.Type == wire.DataRow || piece.Type == wire.CopyData && !copyBoth
	l.awaited = l.awaited || piece.Last && !isRow
}

func (l *linger) cancel() {
	if l.waits > 0 {
		l.waits = 0
		l.timer.Stop()
	}
}

func (c *Conn) flushLater() {
	l := &c.linger
	if l.written = l.waits > 0; l.written {
		return
	}
	if l.waits = 1; l.timer == nil {
		l.timer = time.AfterFunc(l.period, c.lingered)
	} else {
		l.timer.Reset(l.period)
	}
}

func (c *Conn) lingered() {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	switch l := &c.linger; {
	case l.waits == 0:
	case l.written && l.waits < maxLingers:
		l.written, l.waits = false, l.waits+1
		l.timer.Reset(l.period)
	default:
		l.waits = 0
		c.socket.err = cmp.Or(c.socket.err, c.writer.Flush())
	}
}
