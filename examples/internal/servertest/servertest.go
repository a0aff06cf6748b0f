// Package servertest holds what the examples' tests share: a server, connections and results.
package servertest

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/examples/internal/meter"
	"github.com/pgpress/pgpress/examples/internal/server"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/pgwire"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

// Orders is the size of the orders table: several wrappers' worth, yet quick under the race detector.
const Orders = 5000

// Modes holds each way to compress, as a suffix for a connection URL.
var Modes = map[string]string{
	"data-default":  "&compression=prefer",
	"data":          "&compression=zstd&compression_format=data",
	"messages-zstd": "&compression=zstd&compression_format=messages",
	"messages-lz4":  "&compression=lz4&compression_format=messages",
}

// Plain is the suffix for a connection that is not compressed.
const Plain = "&compression=off"

// Check ends the test if err is not nil.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Start runs the example server on a free loopback port until the test ends.
func Start(tb testing.TB, changes ...func(*server.Config)) *server.Server {
	tb.Helper()
	config := server.Config{Address: "127.0.0.1:0", Orders: Orders, Settings: guc.Default()}
	for _, change := range changes {
		change(&config)
	}
	srv, err := server.Start(config)
	Check(tb, err)
	tb.Cleanup(func() { Check(tb, srv.Close()) })
	return srv
}

// Serve runs serve on a free loopback port until the test ends, and returns a URL for it.
func Serve(tb testing.TB, serve func(net.Listener) error) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(tb, err)
	done := make(chan error, 1)
	go func() { done <- serve(listener) }()
	tb.Cleanup(func() {
		listener.Close()
		if err := <-done; err != nil && !errors.Is(err, net.ErrClosed) {
			tb.Error(err)
		}
	})
	return "postgres://example@" + listener.Addr().String() + "/example?sslmode=disable"
}

// Conn is a pgx connection with pgpress configured.
type Conn struct {
	*pgx.Conn
	Socket meter.Meter
	tb     testing.TB
}

// Connect returns a connection that is closed when the test ends.
func Connect(tb testing.TB, url string) *Conn {
	tb.Helper()
	config, err := pgx.ParseConfig(url)
	Check(tb, err)
	c := &Conn{tb: tb}
	config.DialFunc = c.Socket.Dial
	Check(tb, pgxpress.Configure(&config.Config))
	c.Conn, err = pgx.ConnectConfig(tb.Context(), config)
	Check(tb, err)
	tb.Cleanup(func() { c.Close(context.Background()) })
	return c
}

// Stats returns the connection's statistics.
func (c *Conn) Stats() pgwire.Stats { return pgxpress.Stats(c.PgConn()) }

// Rows runs a simple query and returns its rows as lines, with "|" between values.
func (c *Conn) Rows(sql string) string {
	c.tb.Helper()
	results, err := c.PgConn().Exec(c.tb.Context(), sql).ReadAll()
	if err != nil {
		c.tb.Fatalf("%s: %v", sql, err)
	}
	var lines []string
	for _, result := range results {
		for _, row := range result.Rows {
			values := make([]string, len(row))
			for i, value := range row {
				values[i] = string(value)
				if value == nil {
					values[i] = "NULL"
				}
			}
			lines = append(lines, strings.Join(values, "|"))
		}
	}
	return strings.Join(lines, "\n")
}

// Want checks the rows of a simple query.
func (c *Conn) Want(sql, want string) {
	c.tb.Helper()
	if got := c.Rows(sql); got != want {
		c.tb.Errorf("%s:\n got %.300q\nwant %.300q", sql, got, want)
	}
}

// WantState checks that a simple query fails with the given SQLSTATE.
func (c *Conn) WantState(sql, state string) {
	c.tb.Helper()
	if err := c.PgConn().Exec(c.tb.Context(), sql).Close(); State(err) != state {
		c.tb.Errorf("%s: got %v, want SQLSTATE %s", sql, err, state)
	}
}

// State returns the SQLSTATE of a server's error, and "" for any other.
func State(err error) string {
	var refusal *pgconn.PgError
	if errors.As(err, &refusal) {
		return refusal.Code
	}
	return ""
}

// WantShrunk checks that traffic was wrapped and lost at least a quarter of its size.
func WantShrunk(tb testing.TB, traffic pgwire.Traffic) {
	tb.Helper()
	if traffic.Wrappers == 0 || traffic.WireBytes > traffic.PlainBytes*3/4 {
		tb.Errorf("not compressed: %+v", traffic)
	}
}

// WantTrace sets PQTRACE, and checks when the test ends that the trace holds a compressed row.
func WantTrace(tb testing.TB) {
	path := filepath.Join(tb.TempDir(), "trace")
	tb.Setenv("PQTRACE", path)
	tb.Cleanup(func() {
		trace, err := os.ReadFile(path)
		Check(tb, err)
		for line := range strings.Lines(string(trace)) {
			if strings.Contains(line, "B*\t") && strings.Contains(line, "\tDataRow\t") {
				return
			}
		}
		tb.Errorf("no compressed row in the trace:\n%.1000s", trace)
	})
}
