package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// endlessResult does not compress, so that it soon fills every buffer.
const endlessResult = "select array(select random() + i from generate_series(1, 100)) from (select generate_series(1, 1e9::int) i) s"

// A route is a way from a client to the database.
type route struct {
	upstream string
	isPair   bool
	options  string // the client's
}

// start returns serve, and the proxy that the clients connect to.
func (r route) start(t *testing.T, db *pgtest.Cluster, flags ...string) (serve, entrance *daemon) {
	flags = append(flags, "--tls-cert", db.Certificate.CertFile, "--tls-key", db.Certificate.KeyFile)
	serve = startDaemon(t, nil, append([]string{"serve", "--upstream", r.upstream}, flags...)...)
	if !r.isPair {
		return serve, serve
	}
	return serve, startDaemon(t, nil, append([]string{"connect", "--upstream", serve.addr}, flags...)...)
}

func TestStalls(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t, pgtest.Options{
		Password: password, TLS: true, Settings: map[string]string{"client_connection_check_interval": "100"},
	})
	plain := route{upstream: db.Addr() + "?sslmode=disable", options: "sslmode=disable"}
	secured := route{upstream: db.Addr() + "?sslmode=require", options: "sslmode=require"}
	socket := route{upstream: fmt.Sprintf("host=%s port=%d", db.Dir, db.Port), options: "sslmode=disable"}
	pair := route{upstream: plain.upstream, isPair: true, options: plain.options}
	for _, c := range []struct {
		name  string
		test  func(*testing.T, *pgtest.Cluster, route)
		route route
	}{
		{"a slow client gets the end", testSlowClient, plain},
		{"a reset reaches a blocked COPY", testResetInBlockedCopy, plain},
		{"a reset reaches a blocked COPY, with TLS", testResetInBlockedCopy, secured},
		{"a reset reaches a blocked COPY, through the pair", testResetInBlockedCopy, pair},
		{"a terminated backend frees its slot", testTerminatedBackend, plain},
		{"a terminated backend frees its slot, with TLS", testTerminatedBackend, secured},
		{"a terminated backend frees its slot, on a socket", testTerminatedBackend, socket},
		{"the stall timeout", testStallTimeout, secured},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.test(t, db, c.route)
		})
	}
}

// execute runs SQL on a direct connection, and returns the last result's first value.
func execute(t *testing.T, conn *pgconn.PgConn, format string, args ...any) string {
	t.Helper()
	results, err := conn.Exec(t.Context(), fmt.Sprintf(format, args...)).ReadAll()
	pgtest.Check(t, err)
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

func connectDirectly(t *testing.T, db *pgtest.Cluster) *pgconn.PgConn {
	conn, err := pgconn.Connect(t.Context(), db.ConnString())
	pgtest.Check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func awaitExitOfBackend(t *testing.T, admin, conn *pgconn.PgConn) {
	t.Helper()
	eventually(t, "the backend exits", func() bool {
		return execute(t, admin, "select count(*) from pg_stat_activity where pid = %d", conn.PID()) == "0"
	})
}

func send(t *testing.T, conn *pgconn.PgConn, msg pgproto3.FrontendMessage) {
	t.Helper()
	conn.Frontend().Send(msg)
	pgtest.Check(t, conn.Frontend().Flush())
}

func testResetInBlockedCopy(t *testing.T, db *pgtest.Cluster, r route) {
	_, entrance := r.start(t, db)
	conn := entrance.connect(r.options)
	admin := connectDirectly(t, db)
	execute(t, admin, "create table t%d (a text)", conn.PID())
	execute(t, connectDirectly(t, db), "begin; lock t%d", conn.PID())
	send(t, conn, &pgproto3.Query{String: fmt.Sprintf("copy t%d from stdin", conn.PID())})

	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	data, err := (&pgproto3.CopyData{Data: noise}).Encode(nil)
	for err == nil {
		_ = conn.Conn().SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
		_, err = conn.Conn().Write(data)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal(err)
	}
	raw := conn.Conn()
	if secured, ok := raw.(*tls.Conn); ok {
		raw = secured.NetConn()
	}
	pgtest.Check(t, errors.Join(raw.(*net.TCPConn).SetLinger(0), raw.Close()))

	awaitExitOfBackend(t, admin, conn)
	if line := entrance.await("connection closed"); line["outcome"] != "failed" {
		t.Errorf("logged %v", line)
	}
}

func testTerminatedBackend(t *testing.T, db *pgtest.Cluster, r route) {
	serve, _ := r.start(t, db, "--max-connections=1")
	conn := serve.connect(r.options)
	admin := connectDirectly(t, db)
	send(t, conn, &pgproto3.Query{String: endlessResult})
	eventually(t, "the result stops", func() bool {
		before := serve.metric(`pgpress_wire_bytes_total{direction="to_client"}`)
		time.Sleep(time.Second)
		return before > 1e5 && serve.metric(`pgpress_wire_bytes_total{direction="to_client"}`) == before &&
			execute(t, admin, "select wait_event from pg_stat_activity where pid = %d", conn.PID()) == "ClientWrite"
	})
	if _, err := serve.tryConnect(r.options); err == nil {
		t.Fatal("the stalled session lost its slot while its backend lived")
	}
	execute(t, admin, "select pg_terminate_backend(%d)", conn.PID())
	eventually(t, "the slot is free", func() bool {
		_, err := serve.tryConnect(r.options)
		return err == nil
	})
}

func testStallTimeout(t *testing.T, db *pgtest.Cluster, r route) {
	serve, _ := r.start(t, db, "--stall-timeout=500ms")
	idle := serve.connect(r.options)
	stalled := serve.connect(r.options)
	send(t, stalled, &pgproto3.Query{String: endlessResult})
	if line := serve.await("connection closed"); line["outcome"] != "timed_out" || !strings.Contains(fmt.Sprint(line["error"]), "--stall-timeout") {
		t.Errorf("logged %v", line)
	}
	awaitExitOfBackend(t, connectDirectly(t, db), stalled)
	serve.query(idle)
}

// testSlowClient reads 300 kB/s, for long after the backend has gone.
func testSlowClient(t *testing.T, db *pgtest.Cluster, r route) {
	const rows = 3000
	serve, _ := r.start(t, db)
	conn := serve.connect(r.options)
	send(t, conn, &pgproto3.Query{
		String: fmt.Sprintf("select repeat('x', 1000) from generate_series(1, %d); select pg_terminate_backend(pg_backend_pid()), pg_sleep(60)", rows),
	})
	for received := 0; ; {
		msg, err := conn.Frontend().Receive()
		if err != nil {
			t.Fatalf("after %d rows: %v", received, err)
		}
		switch msg := msg.(type) {
		case *pgproto3.DataRow:
			received++
			if received%30 == 0 {
				time.Sleep(100 * time.Millisecond)
			}
			if received%300 == 0 && received < rows {
				send(t, conn, &pgproto3.Flush{})
			}
		case *pgproto3.ErrorResponse:
			if received < rows || msg.Code != "57P01" {
				t.Errorf("%d rows ended with %v", received, msg)
			}
			return
		}
	}
}
