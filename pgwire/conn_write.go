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
	if c.splitter.AtBoundary() && c.role.leavesAlone(p) {
		c.link.sent.plainBytes(p)
		c.socket.write(p)
		return c.socket.err
	}
	for len(p) > 0 {
		var err error
		if p, err = c.splitter.Split(p, c.role.put); err != nil {
			return err
		}
		if c.splitter.AtBoundary() {
			p = c.writer.putRun(p)
		}
	}
	return c.role.wrote()
}

func (c *Conn) writeRaw(p []byte) error {
	c.link.sent.outside.Add(int64(len(p)))
	c.socket.write(p)
	return c.socket.err
}
