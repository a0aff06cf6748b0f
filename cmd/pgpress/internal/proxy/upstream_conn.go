package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

// A stream is a connection that can be half closed, as those of net,
// crypto/tls and pgwire all can.
type stream interface {
	net.Conn
	CloseWrite() error
}

// An upstreamConn is a session's leg to the upstream.
type upstreamConn struct {
	stream
	host        *conninfo.Host // with the address that was dialled
	socket      *socket
	secured     *tls.Conn    // nil in the clear
	compressed  *pgwire.Conn // nil under Serve
	ignoreAbort func() bool
	ahead       []message // read while the host was being chosen
}

// newUpstreamConn returns a connection that has login's deadline, and that breaks when aborted ends.
func newUpstreamConn(login, aborted context.Context, host *conninfo.Host, raw, conn net.Conn) *upstreamConn {
	deadline, _ := login.Deadline()
	_ = raw.SetDeadline(deadline)
	c := &upstreamConn{stream: conn.(stream), host: host, socket: raw.(*socket)}
	c.secured, _ = conn.(*tls.Conn)
	c.ignoreAbort = context.AfterFunc(aborted, c.interrupt)
	return c
}

func (c *upstreamConn) hasTLS() bool { return c.secured != nil }

// interrupt fails all reads and writes, without waiting for anything.
func (c *upstreamConn) interrupt() {
	c.socket.resetIfBacklogged()
	_ = c.socket.Close()
}

func (c *upstreamConn) Close() error {
	c.ignoreAbort()
	return c.stream.Close()
}

// next returns the next message of the login.
func (c *upstreamConn) next() (message, error) {
	if len(c.ahead) == 0 {
		c.ahead = nil
		return readMessage(c, maxGreetingSize)
	}
	m := c.ahead[0]
	c.ahead = c.ahead[1:]
	return m, nil
}

// preliminary lists what may come before the upstream's first verdict.
var preliminary = wire.Only(wire.NegotiateProtocolVersion, wire.NoticeResponse)

const maxPreliminaries = 16

// start sends the startup packet, and returns an *ending if it is refused. The
// server counts as unreachable if it is silent until answerBy, which may be zero.
func (c *upstreamConn) start(login context.Context, packet startup.Packet, answerBy time.Time) error {
	loginDeadline, _ := login.Deadline()
	limited := !answerBy.IsZero() && answerBy.Before(loginDeadline)
	if limited {
		_ = c.socket.SetDeadline(answerBy)
		defer c.socket.SetDeadline(loginDeadline)
	}
	refusal, err := c.exchange(packet)
	switch {
	case limited && errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%s: no answer in time", c.host.Address)
	case err != nil:
		return fromUpstream(err)
	case refusal != nil:
		return rejection(refusal)
	}
	return nil
}

// exchange writes the startup packet, and reads ahead to the first verdict. It
// returns the verdict only if that is an ErrorResponse.
func (c *upstreamConn) exchange(packet startup.Packet) (refusal message, err error) {
	if _, err := c.Write(packet); err != nil {
		return nil, err
	}
	for {
		m, err := readMessage(c, maxGreetingSize)
		if err != nil || m.kind() == wire.ErrorResponse {
			return m, err
		}
		c.ahead = append(c.ahead, m)
		if code, ok := m.authType(); ok && (code == pgproto3.AuthTypeOk || c.isChallenged()) {
			return nil, nil
		}
		if !preliminary[m.kind()] || len(c.ahead) > maxPreliminaries {
			return nil, fmt.Errorf("%w: its type is %q, and authentication has not begun", errBadMessage, m.kind())
		}
	}
}

// isChallenged reports, after start, whether the server has asked for a password or a token.
func (c *upstreamConn) isChallenged() bool {
	code, _ := c.ahead[len(c.ahead)-1].authType()
	return methodOfChallenge[code] != ""
}

// hangUp leaves a challenge unanswered, as psql does before it prompts. It waits for the
// server to close, so that the next connection does not find this one's place still taken.
func (c *upstreamConn) hangUp() {
	_ = c.SetDeadline(time.Now().Add(time.Second))
	_ = c.CloseWrite()
	_, _ = io.Copy(io.Discard, c)
}
