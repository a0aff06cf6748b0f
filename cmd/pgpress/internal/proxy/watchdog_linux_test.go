package proxy

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/wire"
)

const shortGrace = time.Second

func impatient() Config {
	return Config{AllowTrust: true, watchPeriod: 10 * time.Millisecond, departureGrace: shortGrace}
}

// flood sends the start of a huge message until the proxy takes no more, and
// returns how much that was.
func (p *peer) flood(kind byte) int {
	p.write(wire.AppendHeader(nil, kind, 1<<29))
	sent := wire.HeaderSize
	for chunk := make([]byte, 1<<20); ; {
		_ = p.SetWriteDeadline(time.Now().Add(200 * time.Millisecond))
		n, err := p.Write(chunk)
		sent += n
		if err != nil {
			_ = p.SetWriteDeadline(time.Now().Add(patience))
			return sent
		}
	}
}

func TestClientOfAnEndedUpstreamMayPause(t *testing.T) {
	t.Parallel()
	flood := func(server *peer) int { return server.flood(wire.DataRow) }
	// The proxy can write all of this, but the client's system cannot take it.
	modest := func(server *peer) int { return must(server.Write(rows(wire.DataRow, 1<<20))) }
	for name, c := range map[string]struct {
		before func(client *peer)
		reply  func(server *peer) int
	}{
		"blocked":             {func(*peer) {}, flood},
		"queued":              {func(*peer) {}, modest},
		"blocked, Terminate":  {func(p *peer) { p.send(&pgproto3.Terminate{}) }, flood},
		"blocked, half-close": {(*peer).closeWrite, flood},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := impatient()
			cfg.departureGrace = 50 * time.Millisecond
			upstream := newMock(t)
			r := start(t, upstream.plain(), cfg)
			client, server := upstream.logIn(r.addr)
			c.before(client)
			sent := c.reply(server)
			server.closeWrite()
			time.Sleep(10 * cfg.departureGrace)
			_, _ = client.Write(encode(&pgproto3.Flush{})) // A closed socket would answer with a reset.
			if r.Totals().Open != 1 {
				t.Error("the proxy left the rest to the system")
			}
			if got, err := io.Copy(io.Discard, client); got != int64(sent) {
				t.Errorf("%d bytes arrived of %d, and then %v", got, sent, err)
			}
			eventually(t, "the proxy closes, though the client does not", func() bool { return r.Totals().Open == 0 })
		})
	}
}

func TestCommittedRowsOutlastTheBackend(t *testing.T) {
	t.Parallel()
	const count = 10_000
	db := pgtest.Start(t, pgtest.Options{})
	cfg := impatient()
	cfg.departureGrace = 50 * time.Millisecond
	serve := start(t, db.Addr(), cfg)
	cfg.Role = Connect
	connect := start(t, serve.addr, cfg)
	conn := must(pgconn.Connect(t.Context(), "postgres://postgres@"+connect.addr+"?sslmode=disable"))
	defer conn.Close(t.Context())
	must(conn.Exec(t.Context(), fmt.Sprintf("create table jobs as select i, repeat('x', 1000) from generate_series(1, %d) i", count)).ReadAll())

	reply := conn.Exec(t.Context(), "set idle_session_timeout = 100; delete from jobs returning *")
	reply.NextResult()
	must(reply.ResultReader().Close())
	reply.NextResult()
	result, early := reply.ResultReader(), 0
	// Only so many rows may be in flight, so the backend ends only if the client takes some.
	eventually(t, "the backend ends", func() bool {
		for i := 0; i < 20 && result.NextRow(); i++ {
			early++
		}
		return strings.Contains(db.Log(), "idle-session timeout")
	})
	time.Sleep(10 * cfg.departureGrace)
	if rest := result.Read(); rest.Err != nil || len(rest.Rows) == 0 || early+len(rest.Rows) != count {
		t.Errorf("%d rows of a committed DELETE came before the backend ended and %d after, and then %v", early, len(rest.Rows), rest.Err)
	}
}

// The result is more than the client's socket holds, and takes several graces to read.
func TestSlowClientOutlastsBothTimeouts(t *testing.T) {
	t.Parallel()
	cfg := impatient()
	cfg.StallTimeout = shortGrace
	upstream := newMock(t)
	r := start(t, upstream.plain(), cfg)
	client, server := upstream.logIn(r.addr)
	result := must(fatal("57P01").Encode(rows(wire.DataRow, 8<<20)))
	go func() {
		_, _ = server.Write(result)
		server.closeWrite()
	}()
	var got bytes.Buffer
	for got.Len() < len(result) {
		_, err := io.CopyN(&got, client, int64(min(128<<10, len(result)-got.Len())))
		pgtest.Check(t, err)
		_, _ = client.Write(encode(&pgproto3.Flush{}))
		time.Sleep(shortGrace / 20)
	}
	if !bytes.Equal(got.Bytes(), result) {
		t.Error("the result was changed")
	}
	_ = client.Close()
	r.line(t, served)
}

// The upstream has left data with its system, which a message to it would destroy.
func TestLateMessageCostsNoRows(t *testing.T) {
	t.Parallel()
	upstream := newMock(t)
	client, server := upstream.logIn(start(t, upstream.plain(), Config{AllowTrust: true}).addr)
	sent := server.flood(wire.DataRow)
	_ = server.Close()
	client.send(&pgproto3.Flush{})
	time.Sleep(100 * time.Millisecond)
	if got, err := io.Copy(io.Discard, client); got != int64(sent) {
		t.Errorf("%d bytes arrived of %d, and then %v", got, sent, err)
	}
}

func TestStallTimeoutCutsAnUnreadEnd(t *testing.T) {
	t.Parallel()
	cfg := impatient()
	cfg.StallTimeout = 100 * time.Millisecond
	upstream := newMock(t)
	r := start(t, upstream.plain(), cfg)
	_, server := upstream.logIn(r.addr)
	server.write(must(fatal("57P01").Encode(rows(wire.DataRow, 1<<20))))
	_ = server.Close()
	if line := r.line(t, timedOut); line["error"] != errStalled.Error() {
		t.Errorf("logged %v", line)
	}
}

func TestClientThatLeftBeforeItsReplyHasFailed(t *testing.T) {
	t.Parallel()
	upstream := newMock(t)
	r := start(t, upstream.plain(), impatient())
	client, server := upstream.logIn(r.addr)
	client.send(query)
	_ = client.Close()
	server.expect("Q")
	server.expectEnd()
	server.send(done, ready)
	_ = server.Close()
	r.line(t, failed)
}

// A Unix socket has no reset, so a killed client looks like one that has finished.
func TestClosedClientOfABlockedUpstream(t *testing.T) {
	t.Parallel()
	upstream := newMock(t)
	r := startOn(t, must(net.Listen("unix", filepath.Join(t.TempDir(), "s"))), upstream.plain(), impatient())
	client := newPeer(t, must(net.Dial("unix", r.addr)))
	client.send(hello)
	upstream.accept().send(&pgproto3.AuthenticationOk{}, ready)
	client.expect("RZ")
	client.flood(wire.CopyData)
	_ = client.Close()
	if line := r.line(t, failed); line["error"] != errClientGone.Error() {
		t.Errorf("logged %v", line)
	}
}

func TestFinishedPeerIsFoundBehindItsData(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			ln, err := net.Listen("tcp", address)
			if err != nil {
				t.Skip(err)
			}
			defer ln.Close()
			near := newSocket(dial(t, ln.Addr().String()).Conn)
			far := newPeer(t, must(ln.Accept()))
			far.flood(wire.DataRow)
			if near.peerHasEnded() {
				t.Error("a live peer counts as ended")
			}
			_ = far.Close()
			if near.peerState() != peerOpen || !near.peerHasEnded() {
				t.Errorf("the peer's state is %d, and it has ended: %t", near.peerState(), near.peerHasEnded())
			}
		})
	}
}
