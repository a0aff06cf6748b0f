// Pgxpool reads compressed results through a pgx pool. Start examples/server first.
//
//	go run ./examples/pgxpool -url 'postgres://127.0.0.1:5433/example?compression=lz4'
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgpress/pgpress/examples/internal/pqtrace"
	"github.com/pgpress/pgpress/pgwire"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

func main() {
	url := flag.String("url", "postgres://example@127.0.0.1:5433/example?compression=prefer", "connection string")
	flag.Parse()
	if err := run(context.Background(), *url, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string, out io.Writer) error {
	trace, closeTrace, err := pqtrace.FromEnv()
	if err != nil {
		return err
	}
	defer closeTrace()

	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return err
	}
	// Without totals or a trace, pgxpress.Configure(&config.ConnConfig.Config) is enough.
	totals := new(pgwire.Totals)
	if err := pgxpress.ConfigureWith(&config.ConnConfig.Config, &pgwire.ClientConfig{Totals: totals, Trace: trace}); err != nil {
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return err
	}
	defer pool.Close()

	rows, _ := pool.Query(ctx, "SELECT email FROM orders") // CollectRows returns the error
	emails, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	received := totals.Stats().ToClient
	fmt.Fprintf(out, "%d rows: %d bytes arrived as %d\n", len(emails), received.PlainBytes, received.WireBytes)
	return nil
}
