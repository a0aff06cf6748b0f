// Demo starts the example server, fetches its orders table through pgx without compression and in
// each format and algorithm, checks that the rows are equal, and prints what each fetch cost.
//
//	go run ./examples/demo
package main

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgpress/pgpress/examples/internal/meter"
	"github.com/pgpress/pgpress/examples/internal/pqtrace"
	"github.com/pgpress/pgpress/examples/internal/server"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

const query = "SELECT * FROM orders"

var modes = []struct{ format, algorithm, keywords string }{
	{"plain", "-", "&compression=off"},
	{"CompressedMessages", "lz4", "&compression=lz4&compression_format=messages"},
	{"CompressedMessages", "zstd", "&compression=zstd&compression_format=messages"},
	{"CompressedData", "zstd", "&compression=zstd&compression_format=data"},
	{"  with columns", "zstd", "&compression=zstd&compression_columns=on"},
}

type result struct {
	rows    int64
	digest  [sha256.Size]byte
	bytes   int64 // read from the socket
	elapsed time.Duration
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, server.DefaultOrders, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, orders int, out io.Writer) error {
	trace, closeTrace, err := pqtrace.FromEnv()
	if err != nil {
		return err
	}
	defer closeTrace()
	srv, err := server.Start(server.Config{Address: "127.0.0.1:0", Orders: orders, Settings: guc.Default(), Trace: trace})
	if err != nil {
		return err
	}
	return errors.Join(compare(ctx, srv.URL(), out), srv.Close())
}

func compare(ctx context.Context, url string, out io.Writer) error {
	fmt.Fprintf(out, "%s, through pgx over loopback\n\n", query)
	fmt.Fprintf(out, "%-19s %-9s %10s %7s %8s\n", "format", "algorithm", "bytes", "ratio", "time")
	var plain result
	for i, mode := range modes {
		got, err := fetch(ctx, url+mode.keywords)
		if err != nil {
			return fmt.Errorf("%s %s: %w", mode.format, mode.algorithm, err)
		}
		if i == 0 {
			plain = got
		}
		if got.digest != plain.digest {
			return fmt.Errorf("%s %s: the rows differ from the plain ones", mode.format, mode.algorithm)
		}
		fmt.Fprintf(out, "%-19s %-9s %10d %6.2fx %5d ms\n",
			mode.format, mode.algorithm, got.bytes, float64(plain.bytes)/float64(got.bytes), got.elapsed.Milliseconds())
	}
	fmt.Fprintf(out, "\nEvery fetch returned the same %d rows (SHA-256 %x).\n", plain.rows, plain.digest[:8])
	return nil
}

func fetch(ctx context.Context, url string) (result, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return result{}, err
	}
	if err := pgxpress.Configure(&config.Config); err != nil {
		return result{}, err
	}
	var socket meter.Meter
	config.DialFunc = socket.Dial
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return result{}, err
	}
	defer conn.Close(ctx)

	before, start := socket.Received.Load(), time.Now()
	got, err := digestRows(ctx, conn)
	got.bytes, got.elapsed = socket.Received.Load()-before, time.Since(start)
	return got, err
}

func digestRows(ctx context.Context, conn *pgx.Conn) (result, error) {
	rows, err := conn.Query(ctx, query, pgx.QueryExecModeExec) // values as text
	if err != nil {
		return result{}, err
	}
	defer rows.Close()
	hash := sha256.New()
	var row []byte
	for rows.Next() {
		row = row[:0]
		for _, value := range rows.RawValues() {
			size := int64(len(value))
			if value == nil {
				size = -1
			}
			row = append(binary.AppendVarint(row, size), value...)
		}
		hash.Write(row)
	}
	return result{rows: rows.CommandTag().RowsAffected(), digest: [sha256.Size]byte(hash.Sum(nil))}, rows.Err()
}
