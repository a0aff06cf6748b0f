//go:build slow && unix

package e2e

import (
	"cmp"
	"io"
	"net"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// socket is for a test that goes on without the driver.
func (c client) socket(t *testing.T) *net.TCPConn {
	pgtest.Check(t, c.SyncConn(c.ctx)) // after a slow write, pgx is still reading in the background
	deadline, _ := c.ctx.Deadline()
	c.Conn().SetDeadline(deadline)
	return c.Conn().(*net.TCPConn)
}

func encode(t *testing.T, messages ...pgproto3.FrontendMessage) (encoded []byte) {
	for _, m := range messages {
		var err error
		encoded, err = m.Encode(encoded)
		pgtest.Check(t, err)
	}
	return encoded
}

// A departure is a way for a client to leave.
type departure func(*net.TCPConn) error

func reset(conn *net.TCPConn) error { return cmp.Or(conn.SetLinger(0), conn.Close()) }

func TestDeparturesLeaveNothing(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		db.query(db.Addr(), copiedTable)
		p := startPair(db, m, route{})
		b := batch{rows: 5000}
		copying := encode(t, &pgproto3.Query{String: copyIn}, &pgproto3.CopyData{Data: b.text()})
		// One that half-closes stays to the end of the test, and does not read.
		ways := []departure{(*net.TCPConn).Close, reset, (*net.TCPConn).CloseWrite}
		p.leavesNothing(func() {
			for range goroutineSlack + 1 {
				db.leave(p, encode(t, &pgproto3.Query{String: b.all()}), ways)
				db.leave(p, encode(t, &pgproto3.Query{String: b.trickle()}), ways[:2]) // a half-close would not end it
				db.leave(p, copying, ways)
				db.leave(p, copying[:len(copying)/2], ways)
			}
			db.awaitNoClients()
		})
		same(t, "rows of unfinished COPYs", db.query(db.Addr(), "SELECT count(*) FROM copied"), "0")
	})
}

// leave has a client for each way, which goes once the server has begun to reply.
func (db *database) leave(p *pair, request []byte, ways []departure) {
	for _, depart := range ways {
		conn := db.dial(p.connect.addr).socket(db.t) // the relay would turn a reset into a close
		_, err := conn.Write(request)
		pgtest.Check(db.t, err)
		_, err = conn.Read(make([]byte, 1))
		pgtest.Check(db.t, cmp.Or(err, depart(conn)))
	}
}

func TestHalfClosedClientGetsItsResult(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		ask := func(addr string) string {
			conn := db.dial(addr).socket(t)
			_, err := conn.Write(encode(t, &pgproto3.Query{String: allOrders}))
			pgtest.Check(t, err)
			pgtest.Check(t, conn.CloseWrite())
			reply, err := io.ReadAll(conn)
			pgtest.Check(t, err)
			return string(reply)
		}
		p := startPair(db, m, route{})
		p.savesDownstream(0.4, func() { same(t, "the reply's bytes", ask(p.addr()), ask(db.Addr())) })
	})
}
