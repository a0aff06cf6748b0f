package pgwire

import (
	"cmp"
	"net"
)

// Write takes plain protocol bytes, cut anywhere. A client sends every whole
// message at once. A server keeps rows back until something follows that the
// client may be waiting for, or a period of [Config.Linger] passes without a
// Write, and for 20 such periods at most.
func (c *Conn) Write(p []byte) (int, error) {
	if err := c.lockForWriting(); err != nil {
		return 0, err
	}
	defer c.unlockAfterWriting()
	if c.socket.Err() != nil || len(p) == 0 {
		return 0, c.socket.Err()
	}
	before := c.socket.Written()
	err := c.write(p)
	c.socket.Fail(err)
	// Drivers repeat a query after a failure that wrote nothing, so only that returns 0.
	if err != nil && c.socket.Written() == before {
		return 0, err
	}
	return len(p), err
}

// EndFrame is [Comm.EndFrame] for a Conn: what is written next shares no history with
// what was written before. It sends what is pending. If the Writes so far end inside a
// message, the frame ends after that message. A server that calls it before
// ReadyForQuery also keeps the client's next request apart from the earlier ones.
func (c *Conn) EndFrame() error {
	if err := c.lockForWriting(); err != nil {
		return err
	}
	defer c.unlockAfterWriting()
	if c.socket.Err() == nil && c.phase.Load() == framed {
		c.socket.Fail(cmp.Or(c.stream.EndFrame(), c.stream.Flush()))
	}
	return c.socket.Err()
}

// lockForWriting counts the caller even while it waits, so that Close interrupts
// the flush that it may be waiting for.
func (c *Conn) lockForWriting() error {
	c.writers.Add(1)
	if c.closed.Load() {
		c.writers.Add(-1)
		return net.ErrClosed
	}
	c.writeMu.Lock()
	if c.closed.Load() {
		c.unlockAfterWriting()
		return net.ErrClosed
	}
	return nil
}

func (c *Conn) unlockAfterWriting() {
	c.writers.Add(-1)
	c.writeMu.Unlock()
}

func (c *Conn) write(p []byte) error {
	for c.phase.Load() == starting && len(p) > 0 {
		n, err := c.role.writeStarting(p)
		if err != nil {
			return err
		}
		p = p[n:]
	}
	if c.phase.Load() != framed {
		return c.writeOpaque(p)
	}
	return c.role.writeFramed(p)
}

func (c *Conn) writeOpaque(p []byte) error {
	c.link.Sent.Opaque(len(p))
	return c.writer.WriteBytes(p)
}
