package pgwire_test

import (
	"crypto/tls"
	"io"
	"maps"
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/pgwire"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

// Programs may compare a ClientConfig, or use it as a key.
var _ map[pgwire.ClientConfig]bool

// watchedTotals returns Totals whose connections report their end on a channel.
func watchedTotals() (*pgwire.Totals, chan pgwire.Stats) {
	ended := make(chan pgwire.Stats, 16)
	return &pgwire.Totals{OnClose: func(_ net.Addr, final pgwire.Stats) { ended <- final }}, ended
}

func wantCounts(t *testing.T, got, want map[string]int64) {
	t.Helper()
	maps.DeleteFunc(got, func(_ string, n int64) bool { return n == 0 })
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBothEndsCountTheSame(t *testing.T) {
	eachHandler(t, func(t *testing.T, handle handler) {
		server, serverEnded := watchedTotals()
		client, clientEnded := watchedTotals()
		settings := guc.Default()
		must(t, settings.Set("protocol_backend_compression_allowed_algorithms", "zstd"))
		address := listenWith(t, handle, &pgwire.Config{Settings: settings, Totals: server})
		var conns []*pgconn.PgConn
		for _, mode := range []string{"prefer", "prefer", "zstd&compression_format=messages", "off"} {
			conn, err := dialPgx(t, address, "sslmode=disable&compression="+mode, &pgwire.ClientConfig{Totals: client})
			must(t, err)
			must(t, conn.Exec(t.Context(), "SELECT").Close())
			conns = append(conns, conn)
		}
		check := func(open int64) {
			t.Helper()
			for _, stats := range []pgwire.TotalStats{server.Stats(), client.Stats()} {
				if stats.Connections != 4 || stats.Logins != 4 || stats.Open != open || stats.ToClient.WireBytes > stats.ToClient.PlainBytes/2 {
					t.Errorf("with %d open: %+v", open, stats)
				}
				wantCounts(t, stats.Formats, map[string]int64{"data": 2, "messages": 1})
				wantCounts(t, stats.Extensions, map[string]int64{"columns": 2, "repeats": 2})
				wantCounts(t, stats.Plain, map[string]int64{"not_offered": 1})
			}
		}
		check(4)
		var sent, received int64
		for _, conn := range conns {
			must(t, conn.Close(t.Context()))
			sent += (<-serverEnded).Sent.PlainBytes
			received += (<-clientEnded).Received.PlainBytes
		}
		check(0)
		if sent != received || sent != server.Stats().ToClient.PlainBytes || server.Stats().ToServer != client.Stats().ToServer {
			t.Errorf("the hooks saw %d and %d bytes; the server has %+v, the client %+v", sent, received, server.Stats(), client.Stats())
		}
	})
}

func TestTotalsSayWhyAConnectionIsPlain(t *testing.T) {
	certificate := pgtest.SelfSigned(t)
	withOwnTLS := func(raw net.Conn, cfg *pgwire.Config) error {
		conn := pgwire.Server(raw, cfg)
		defer conn.Close()
		_, _ = pgwire.ReadStartup(conn)
		_, _ = io.WriteString(conn, "S")
		return servePlainly(tls.Server(conn, certificate.ServerConfig()))
	}
	withoutPgpress := func(raw net.Conn, _ *pgwire.Config) error {
		defer raw.Close()
		return servePlainly(raw)
	}
	for _, c := range []struct {
		handle         handler
		keywords       string
		server, client string
	}{
		{serveOnStack, "sslmode=disable", "declined", "declined"},
		{withOwnTLS, "sslmode=require", "own_tls", ""}, // The inner server gets the offer.
		{withoutPgpress, "sslmode=disable", "", "unconfirmed"},
		{serveOnStack, "sslmode=require", "no_login", ""},
	} {
		server, serverEnded := watchedTotals()
		client := new(pgwire.Totals)
		conn, err := dialPgx(t, listenWith(t, c.handle, &pgwire.Config{Totals: server}), c.keywords, &pgwire.ClientConfig{Totals: client})
		if err == nil {
			must(t, conn.Close(t.Context()))
		}
		if c.server != "" {
			<-serverEnded
			wantCounts(t, server.Stats().Plain, map[string]int64{c.server: 1})
		}
		if c.client != "" {
			wantCounts(t, client.Stats().Plain, map[string]int64{c.client: 1})
		}
	}
}

func TestTotalsLetGoOfAnAbandonedConnection(t *testing.T) {
	totals, ended := watchedTotals()
	conn, err := dialPgx(t, listenWith(t, serveOnStack, nil), "sslmode=disable", &pgwire.ClientConfig{Totals: totals})
	must(t, err)
	must(t, conn.Exec(t.Context(), "SELECT").Close())
	want := pgxpress.Stats(conn).Received

	for tries := 0; len(ended) == 0; tries++ {
		if tries == 1000 {
			t.Fatal("the connection is still held")
		}
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
	}
	if stats := totals.Stats(); stats.Open != 0 || stats.ToClient != want {
		t.Errorf("got %+v, want %+v", stats, want)
	}
}
