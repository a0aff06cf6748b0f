// Pq reads compressed results through lib/pq and database/sql. Start examples/server first.
//
//	go run ./examples/pq -url 'postgres://127.0.0.1:5433/example?sslmode=disable&compression=lz4'
package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/lib/pq"

	"github.com/pgpress/pgpress/examples/internal/pqtrace"
	"github.com/pgpress/pgpress/pgwire"
)

func main() {
	url := flag.String("url", "postgres://example@127.0.0.1:5433/example?sslmode=disable&compression=prefer", "connection string")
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

	connector, err := pq.NewConnector(url)
	if err != nil {
		return err
	}
	// For TLS, set Dialer.TLS and keep sslmode=disable: pq's own TLS would hide the messages from pgpress.
	connector.Dialer(&pgwire.Dialer{Config: &pgwire.ClientConfig{Trace: trace}})
	db := sql.OpenDB(connector)
	defer db.Close()
	return report(ctx, db, out)
}

func report(ctx context.Context, db *sql.DB, out io.Writer) error {
	rows, err := db.QueryContext(ctx, "SELECT total FROM orders WHERE status = $1", "paid")
	if err != nil {
		return err
	}
	defer rows.Close()
	count := 0
	sum := 0.0
	for rows.Next() {
		var total float64
		if err := rows.Scan(&total); err != nil {
			return err
		}
		count++
		sum += total
	}
	if err := rows.Err(); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d paid orders, worth %.2f\n", count, sum)
	return nil
}
