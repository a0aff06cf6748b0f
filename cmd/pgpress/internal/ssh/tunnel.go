package ssh

import (
	"context"
	"fmt"
	"net"
	"strconv"
)

const (
	// Framing is about what ssh and HTTP/2 add to each write, with OpenSSH's default cipher.
	Framing = 47
	// partingBytes is about what ssh carries after the far end has counted: that
	// answer, the exit status, and the closing of the channel and the connection.
	partingBytes = 450
)

// A Tunnel is the near end. When its ssh has exited, the next Dial starts another.
// Its methods may be called concurrently.
type Tunnel struct {
	options Options
	first   *link
	// current holds the link whenever nobody is replacing it, and nil after Close.
	// Unlike a mutex, it can be waited for until a context ends.
	current chan *link
}

// Open starts ssh, and returns once the far end runs. Afterwards ctx has no effect.
func Open(ctx context.Context, options Options) (*Tunnel, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	l, err := startLink(ctx, options)
	if err != nil {
		return nil, err
	}
	t := &Tunnel{options: options, first: l, current: make(chan *link, 1)}
	t.current <- l
	return t, nil
}

// Dial returns a Unix connection that leads through the far end to a server. The
// far end reads the upstream as a connection string.
func (t *Tunnel) Dial(ctx context.Context, upstream string) (net.Conn, error) {
	l, err := t.liveLink(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := l.dial(ctx, upstream)
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", t.options.Destination, err)
	}
	return conn, nil
}

// Probe fails unless ssh is logged in, or can log in again, and the far end reaches the upstream.
func (t *Tunnel) Probe(ctx context.Context, upstream string) error {
	l, err := t.liveLink(ctx)
	if err != nil {
		return err
	}
	if _, err := l.get(ctx, urlFor("probe", upstream)); err != nil {
		return fmt.Errorf("on %s: %w", t.options.Destination, err)
	}
	return nil
}

// Carried returns all that ssh's connection will have carried, both ways, if Close
// comes next. It fails if the ssh host's system does not tell, or a connection was lost.
func (t *Tunnel) Carried(ctx context.Context) (int64, error) {
	text, err := t.first.get(ctx, farURL+"carried")
	if err != nil {
		return 0, err
	}
	carried, err := strconv.ParseInt(text, 10, 64)
	return carried + partingBytes, err
}

func (t *Tunnel) liveLink(ctx context.Context) (*link, error) {
	var l *link
	select {
	case l = <-t.current:
	case <-ctx.Done():
		return nil, fmt.Errorf("ssh has not logged in to %s: %w", t.options.Destination, ctx.Err())
	}
	defer func() { t.current <- l }()
	if l == nil {
		return nil, net.ErrClosed
	}
	if !l.hasExited() {
		return l, nil
	}
	l.stop()
	t.options.Warn(fmt.Sprintf("the ssh connection to %s was lost; starting another", t.options.Destination))
	next, err := startLink(ctx, t.options)
	if err != nil {
		return nil, err
	}
	l = next
	return l, nil
}

// Close ends every connection and the far end, and waits for ssh to exit.
func (t *Tunnel) Close() {
	if l := <-t.current; l != nil {
		l.stop()
	}
	t.current <- nil
}
