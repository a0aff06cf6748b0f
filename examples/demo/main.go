// Demo starts the example server and queries it through pgx: for a whole table, for many
// single rows, and to write a batch. It does so with the defaults, without compression and in each standard
// format, checks that the rows are equal, and prints what each run cost.
//
//	go run ./examples/demo
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/pgpress/pgpress/examples/internal/pqtrace"
	"github.com/pgpress/pgpress/examples/internal/server"
	"github.com/pgpress/pgpress/guc"
)

const (
	wholeTable   = "SELECT * FROM orders"
	oneRow       = "SELECT * FROM orders WHERE id = %d"
	smallQueries = 1000
	batchRows    = 5000
)

type mode struct{ name, keywords string }

var (
	plain = mode{"plain", "&compression=off"}
	modes = []mode{
		{"pgpress's default", "&compression=prefer"},
		{"CompressedData, zstd", "&compression=zstd&compression_format=data"},
		{"CompressedMessages, zstd", "&compression=zstd&compression_format=messages"},
		{"CompressedMessages, lz4", "&compression=lz4&compression_format=messages"},
	}
)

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
	return errors.Join(compareWorkloads(ctx, srv.URL(), orders, out), srv.Close())
}

func compareWorkloads(ctx context.Context, url string, orders int, out io.Writer) error {
	fmt.Fprintf(out, "Bytes are counted at the socket, both ways. Times are over loopback.\n\nOne large result: %s\n\n", wholeTable)
	if err := compare(ctx, url, reading(wholeTable), out); err != nil {
		return err
	}
	var lookups []string
	for i := range smallQueries {
		lookups = append(lookups, fmt.Sprintf(oneRow, 1+i*orders/smallQueries))
	}
	fmt.Fprintf(out, "\n%d small queries, such as: %s\n\n", smallQueries, lookups[1])
	if err := compare(ctx, url, reading(lookups...), out); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nA batch of %d INSERTs, and a summary of the table:\n\n", batchRows)
	return compare(ctx, url, writeBatch, out)
}

func compare(ctx context.Context, url string, work workload, out io.Writer) error {
	want, err := fetch(ctx, url+plain.keywords, work)
	if err != nil {
		return fmt.Errorf("%s: %w", plain.name, err)
	}
	report := func(m mode, got result) {
		fmt.Fprintf(out, "%-25s %10d %6.2fx %5d ms\n", m.name, got.bytes, float64(want.bytes)/float64(got.bytes), got.elapsed.Milliseconds())
	}
	fmt.Fprintf(out, "%-25s %10s %7s %8s\n", "", "bytes", "ratio", "time")
	for _, m := range modes {
		got, err := fetch(ctx, url+m.keywords, work)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		if got.digest != want.digest {
			return fmt.Errorf("%s: the rows differ from the plain ones", m.name)
		}
		report(m, got)
	}
	report(plain, want)
	fmt.Fprintf(out, "\nEvery run had the same %d rows (SHA-256 %x).\n", want.rows, want.digest[:8])
	return nil
}
