package pgxpress_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configure(t *testing.T, dsn string) *pgx.ConnConfig {
	t.Helper()
	cfg, err := pgx.ParseConfig(dsn)
	must(t, err)
	must(t, pgxpress.Configure(&cfg.Config))
	return cfg
}

func connect(t *testing.T, cfg *pgx.ConnConfig) *pgx.Conn {
	t.Helper()
	conn, err := pgx.ConnectConfig(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// usable checks that a result of many wrappers arrives intact.
func usable(t *testing.T, conn *pgconn.PgConn) {
	t.Helper()
	results, err := conn.Exec(t.Context(), "SELECT 'row ' || i FROM generate_series(0, 19999) i").ReadAll()
	must(t, err)
	for i := range 20000 {
		if got := string(results[0].Rows[i][0]); got != fmt.Sprint("row ", i) {
			t.Fatalf("row %d is %q", i, got)
		}
	}
}

func TestThroughPgx(t *testing.T) {
	cluster := pgtest.Start(t, pgtest.Options{})
	certificate := pgtest.SelfSigned(t)
	port := relay(t, cluster.Addr(), &pgwire.Config{Settings: guc.Default(), TLS: certificate.ServerConfig()})
	for _, mode := range []string{"compression=prefer sslmode=require", "compression=lz4 sslmode=disable", "compression=zstd:4 sslmode=disable"} {
		for name, scenario := range scenarios {
			t.Run(mode+"/"+name, func(t *testing.T) {
				cfg := configure(t, fmt.Sprintf("host=127.0.0.1 port=%d user=postgres %s", port, mode))
				cfg.BuildContextWatcherHandler = watcherFor(name, cfg.BuildContextWatcherHandler)
				conn := connect(t, cfg)
				usable(t, conn.PgConn())
				scenario(t, conn)
			})
		}
	}
}

type watcher = func(*pgconn.PgConn) ctxwatch.Handler

func watcherFor(scenario string, usual watcher) watcher {
	if scenario != "cancel request" {
		return usual
	}
	return func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: time.Minute}
	}
}

var scenarios = map[string]func(*testing.T, *pgx.Conn){
	"statistics":     statistics,
	"pipeline":       pipeline,
	"copy from":      copyFrom,
	"cancel request": cancelRequest,
	"deadline":       deadline,
	"notification":   notification,
	"hijack":         hijack,
}

func statistics(t *testing.T, conn *pgx.Conn) {
	stats := pgxpress.Stats(conn.PgConn())
	if got := stats.Received; !stats.Confirmed || got.Frames != 1 || got.Wrappers < 3 || got.WireBytes > got.PlainBytes/2 {
		t.Errorf("got %+v", stats)
	}
}

// pipeline sends 30 MB and gets 30 MB back, more than the sockets hold.
func pipeline(t *testing.T, conn *pgx.Conn) {
	value := func(i int) []byte { return bytes.Repeat(fmt.Appendf(nil, "%010d", i), 3000) }
	p := conn.PgConn().StartPipeline(t.Context())
	for i := range 1000 {
		p.SendQueryParams("SELECT $1::text", [][]byte{value(i)}, nil, nil, nil)
	}
	must(t, p.Sync())
	for i := range 1000 {
		results, err := p.GetResults()
		must(t, err)
		if result := results.(*pgconn.ResultReader).Read(); result.Err != nil || !bytes.Equal(result.Rows[0][0], value(i)) {
			t.Fatalf("result %d is wrong: %v", i, result.Err)
		}
	}
	must(t, p.Close())

	var batch pgconn.Batch // It is written around the hook.
	batch.ExecParams("SELECT $1::text", [][]byte{value(7)}, nil, nil, nil)
	results, err := conn.PgConn().ExecBatch(t.Context(), &batch).ReadAll()
	if err != nil || !bytes.Equal(results[0].Rows[0][0], value(7)) {
		t.Fatalf("the batch is wrong: %v", err)
	}
}

func copyFrom(t *testing.T, conn *pgx.Conn) {
	const rows = 50_000
	_, err := conn.Exec(t.Context(), "CREATE TEMP TABLE t (n int CHECK (n >= 0), s text)")
	must(t, err)
	load := func(halfway func() ([]any, error)) error {
		_, err := conn.CopyFrom(t.Context(), pgx.Identifier{"t"}, []string{"n", "s"}, pgx.CopyFromSlice(rows, func(i int) ([]any, error) {
			if i == rows/2 && halfway != nil {
				return halfway()
			}
			return []any{i, "the same old text"}, nil
		}))
		return err
	}
	refused := new(pgconn.PgError)
	if err := load(func() ([]any, error) { return []any{-1, ""}, nil }); !errors.As(err, &refused) || refused.Code != "23514" {
		t.Fatalf("a bad row gives %v", err)
	}
	if err := load(func() ([]any, error) { return nil, io.ErrClosedPipe }); !errors.As(err, &refused) || refused.Code != "57014" {
		t.Fatalf("a failed source gives %v", err)
	}
	must(t, load(nil))
	var sum int64
	must(t, conn.QueryRow(t.Context(), "SELECT sum(n) FROM t WHERE s = 'the same old text'").Scan(&sum))
	stats := pgxpress.Stats(conn.PgConn())
	compressed := stats.Sent.Frames == 3 && stats.Sent.WireBytes < stats.Sent.PlainBytes/4
	if sum != rows*(rows-1)/2 || compressed != (stats.Format == negotiate.CompressedData) {
		t.Errorf("the sum is %d, with %+v", sum, stats)
	}
}

// interrupt cancels a query's context in the middle of its rows.
func interrupt(t *testing.T, conn *pgx.Conn) error {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rows, _ := conn.Query(ctx, "SELECT repeat('x', 100), pg_sleep((i = 5000)::int * 60) FROM generate_series(1, 5000) i")
	for rows.Next() {
		cancel()
	}
	return rows.Err()
}

func cancelRequest(t *testing.T, conn *pgx.Conn) {
	var cancelled *pgconn.PgError
	if err := interrupt(t, conn); !errors.As(err, &cancelled) || cancelled.Code != "57014" {
		t.Fatalf("got %v", err)
	}
	usable(t, conn.PgConn())
}

func deadline(t *testing.T, conn *pgx.Conn) {
	if err := interrupt(t, conn); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func notification(t *testing.T, conn *pgx.Conn) {
	_, err := conn.Exec(t.Context(), "LISTEN news")
	must(t, err)
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := conn.WaitForNotification(brief); !pgconn.Timeout(err) {
		t.Fatalf("got %v", err)
	}
	payload := strings.Repeat("extra ", 500)
	_, err = connect(t, conn.Config()).Exec(t.Context(), "SELECT pg_notify('news', $1)", payload)
	must(t, err)
	if n, err := conn.WaitForNotification(t.Context()); err != nil || n.Payload != payload {
		t.Fatalf("got %v, %v", n, err)
	}
	usable(t, conn.PgConn())
}

func hijack(t *testing.T, conn *pgx.Conn) {
	must(t, conn.PgConn().SyncConn(t.Context()))
	hijacked, err := conn.PgConn().Hijack()
	must(t, err)
	resumed, err := pgconn.Construct(hijacked)
	must(t, err)
	defer resumed.Close(t.Context())
	usable(t, resumed)
}

func TestConfigure(t *testing.T) {
	cfg, err := pgconn.ParseConfig("postgres://127.0.0.1/db?compression=zstd:99")
	must(t, err)
	if err := pgxpress.Configure(cfg); err == nil || !strings.Contains(err.Error(), "to 22") {
		t.Errorf("a bad level gives %v", err)
	}
	t.Setenv("PGCOMPRESSION", "zsdt")
	delete(cfg.RuntimeParams, "compression")
	if err := pgxpress.Configure(cfg); err == nil || !strings.Contains(err.Error(), "PGCOMPRESSION") {
		t.Errorf("a bad variable gives %v", err)
	}
}

func TestItChainsToTheHookBeforeItAndCanBeRepeated(t *testing.T) {
	t.Setenv("PGCOMPRESSION", "lz4")
	cfg, err := pgx.ParseConfig(fmt.Sprintf("host=127.0.0.1 port=%d user=postgres", relay(t, pgtest.Start(t, pgtest.Options{}).Addr(), nil)))
	must(t, err)
	var seen bytes.Buffer
	cfg.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(io.TeeReader(r, &seen), w)
	}
	must(t, errors.Join(pgxpress.Configure(&cfg.Config), pgxpress.Configure(&cfg.Config)))
	conn := connect(t, cfg).PgConn()
	usable(t, conn)
	if stats := pgxpress.Stats(conn); !strings.Contains(seen.String(), "row 19999") || stats.Algorithm.String() != "lz4" {
		t.Errorf("the first hook saw %d bytes, with %+v", seen.Len(), stats)
	}
}

func TestAnyKindOfSocketWorksAndIsLetGo(t *testing.T) {
	type unhashable struct {
		net.Conn
		_ func()
	}
	port := relay(t, pgtest.Start(t, pgtest.Options{}).Addr(), nil)
	for _, wrap := range []func(net.Conn) net.Conn{
		func(c net.Conn) net.Conn { return c },
		func(c net.Conn) net.Conn { return unhashable{Conn: c} },
	} {
		cfg := configure(t, fmt.Sprintf("host=127.0.0.1 port=%d user=postgres sslmode=disable", port))
		var socket weak.Pointer[net.TCPConn]
		cfg.DialFunc = func(_ context.Context, network, address string) (net.Conn, error) {
			c, err := net.Dial(network, address)
			must(t, err)
			socket = weak.Make(c.(*net.TCPConn))
			return wrap(c), nil
		}
		conn, err := pgx.ConnectConfig(t.Context(), cfg)
		must(t, err)
		usable(t, conn.PgConn())
		statistics(t, conn)
		must(t, conn.Close(t.Context()))
		for tries := 0; socket.Value() != nil; tries++ {
			runtime.GC()
			if tries == 1000 {
				t.Fatal("the closed connection is still held")
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}
