package integration

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lib/pq"

	"github.com/pgpress/pgpress/examples/internal/server"
	"github.com/pgpress/pgpress/examples/internal/servertest"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/pgwire"
)

// pqClient is lib/pq on one connection, whose statistics it can read.
type pqClient struct {
	*sql.DB
	*pgwire.Dialer
	first atomic.Pointer[pgwire.Conn] // later ones carry cancel requests
}

func (c *pqClient) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.Dialer.DialContext(ctx, network, address)
	if err == nil {
		c.first.CompareAndSwap(nil, conn.(*pgwire.Conn))
	}
	return conn, err
}

func openPq(t *testing.T, url string, tlsConfig *tls.Config) *pqClient {
	connector, err := pq.NewConnector(strings.Replace(url, "sslmode=require", "sslmode=disable", 1))
	check(t, err)
	c := &pqClient{Dialer: &pgwire.Dialer{TLS: tlsConfig}}
	connector.Dialer(c)
	c.DB = sql.OpenDB(connector)
	c.SetMaxOpenConns(1)
	t.Cleanup(func() { c.Close() })
	return c
}

// eachTransport runs test without TLS, when both configs are nil, and with it.
func eachTransport(t *testing.T, test func(t *testing.T, serverTLS, clientTLS *tls.Config)) {
	t.Run("tcp", func(t *testing.T) { test(t, nil, nil) })
	t.Run("tls", func(t *testing.T) {
		certificate := pgtest.SelfSigned(t)
		test(t, certificate.ServerConfig(), certificate.ClientConfig())
	})
}

func TestPq(t *testing.T) {
	eachTransport(t, func(t *testing.T, serverTLS, clientTLS *tls.Config) {
		url := servertest.Start(t, func(c *server.Config) { c.TLS = serverTLS }).URL()
		want := pgxOrders(t, servertest.Connect(t, url+servertest.Plain))
		for name, mode := range servertest.Modes {
			t.Run(name+"/query", func(t *testing.T) {
				client := openPq(t, url+mode, clientTLS)
				wantOrders(t, client.DB, allOrders, want)
				servertest.WantShrunk(t, client.first.Load().Stats().Received)
			})
			t.Run(name+"/cancel", func(t *testing.T) { testPqCancel(t, openPq(t, url+mode, clientTLS)) })
		}
		t.Run("copy", func(t *testing.T) {
			client := openPq(t, url+servertest.Modes["data"], clientTLS)
			copyWithPq(t, client.DB, want)
			servertest.WantShrunk(t, client.first.Load().Stats().Sent)
			wantOrders(t, client.DB, "SELECT * FROM orders_copy", want)
		})
	})
}

func copyWithPq(t *testing.T, db *sql.DB, orders []order) {
	tx, err := db.Begin()
	check(t, err)
	_, err = tx.Exec(createCopy)
	check(t, err)
	stmt, err := tx.Prepare("COPY orders_copy FROM STDIN")
	check(t, err)
	for _, o := range orders {
		_, err = stmt.Exec(o.ID, o.Customer, o.Status, o.Total, o.Created, o.Email, o.Note)
		check(t, err)
	}
	check(t, stmt.Close())
	check(t, tx.Commit())
}

// The query never ends by itself, and pq waits for the server's answer: so the cancel request must arrive.
func testPqCancel(t *testing.T, client *pqClient) {
	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT zeroblob(100000) FROM n WHERE i < 10"
	check(t, client.Ping())
	conn := client.first.Load()
	before := conn.Stats().Received.PlainBytes
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { // a server ignores a cancel request that comes before the query, so wait for its first rows
		for ctx.Err() == nil && conn.Stats().Received.PlainBytes == before {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	_, err := client.ExecContext(ctx, endless)
	if refusal := (*pq.Error)(nil); !errors.As(err, &refusal) || refusal.Code != "57014" {
		t.Errorf("got %v, want the server's 57014", err)
	}
}
