package pgxpress_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

// listen serves each connection to a new loopback port, and returns the port.
func listen(t *testing.T, serve func(net.Conn)) int {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = ln.Close() })
	go func() {
		for conn, err := ln.Accept(); err == nil; conn, err = ln.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return ln.Addr().(*net.TCPAddr).Port
}

// relay makes a compressing server of a stock one.
func relay(t *testing.T, upstream string, cfg *pgwire.Config) int {
	return listen(t, func(raw net.Conn) {
		client := pgwire.Server(raw, cfg)
		defer client.Close()
		server, err := net.Dial("tcp", upstream)
		if err != nil {
			return
		}
		go func() {
			defer server.Close()
			_, _ = io.Copy(server, client)
		}()
		_, _ = io.Copy(client, server)
	})
}

func TestAgainstStockPostgreSQL(t *testing.T) {
	cluster := pgtest.Start(t, pgtest.Options{TLS: true, Password: "secret"})
	for _, format := range []string{"data", "messages"} {
		conn := connect(t, configure(t, cluster.ConnString("compression=prefer", "compression_format="+format, "channel_binding=require")))
		usable(t, conn.PgConn())
		if stats := pgxpress.Stats(conn.PgConn()); stats.Format != negotiate.NoFormat || !strings.Contains(stats.Reason, "declined") {
			t.Errorf("got %+v", stats)
		}
	}
	for _, method := range []string{"zstd", "lz4"} {
		_, err := pgx.ConnectConfig(t.Context(), configure(t, cluster.ConnString("compression="+method)))
		if !errors.Is(err, negotiate.ErrDeclined) || !strings.Contains(err.Error(), method) {
			t.Errorf("%s gives %v", method, err)
		}
	}
}

// mock answers each startup with the given messages, and counts the startups
// in the clear that lack the offer.
func mock(t *testing.T, downgrades *atomic.Int32, answer ...pgproto3.BackendMessage) string {
	tlsConfig := pgtest.SelfSigned(t).ServerConfig()
	return fmt.Sprintf("host=127.0.0.1 sslmode=prefer port=%d ", listen(t, func(raw net.Conn) {
		conn := raw
		first, _ := pgwire.ReadStartup(conn)
		if _, asksForTLS := first.(*pgproto3.SSLRequest); asksForTLS {
			_, _ = conn.Write([]byte("S"))
			conn = tls.Server(raw, tlsConfig)
			_, _ = pgwire.ReadStartup(conn)
		} else if startup, ok := first.(*pgproto3.StartupMessage); ok && startup.Parameters["_pq_.compression"] == "" {
			downgrades.Add(1)
		}
		out := pgwire.NewSocketWriter(conn)
		for _, m := range answer {
			_ = out.Send(m)
		}
		_ = out.Flush()
		_, _ = io.Copy(io.Discard, conn)
	}))
}

func TestAServerThatIgnoresTheOffer(t *testing.T) {
	dsn := mock(t, new(atomic.Int32), &pgproto3.AuthenticationOk{}, &pgproto3.ReadyForQuery{TxStatus: 'I'})
	for _, mode := range []string{"prefer", "zstd"} {
		if stats := pgxpress.Stats(connect(t, configure(t, dsn+"compression="+mode)).PgConn()); stats.Confirmed || stats.Format != negotiate.CompressedData {
			t.Errorf("%s gives %+v", mode, stats)
		}
	}
}

func TestAnOldPoolersRefusalHasAHintAndCausesNoDowngrade(t *testing.T) {
	var downgrades atomic.Int32
	refusal := (&guc.Error{Code: "08P01", Message: "unsupported startup parameter: _pq_.compression"}).Response("FATAL")
	_, err := pgx.ConnectConfig(t.Context(), configure(t, mock(t, &downgrades, refusal)))
	got := new(pgconn.PgError)
	if !errors.As(err, &got) || !strings.Contains(got.Hint, "PgBouncer") || !strings.Contains(err.Error(), "compression=off") || downgrades.Load() > 0 {
		t.Errorf("got %v with the hint %q, after %d downgrades", err, got.Hint, downgrades.Load())
	}
}
