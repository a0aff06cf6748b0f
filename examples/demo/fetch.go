package main

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgpress/pgpress/examples/internal/meter"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

type result struct {
	rows    int64
	digest  [sha256.Size]byte
	bytes   int64 // on the socket, both ways
	elapsed time.Duration
}

// A workload returns the count of the rows that it has read or written, and gives those it read to digest.
type workload func(ctx context.Context, conn *pgx.Conn, digest hash.Hash) (rows int64, err error)

func reading(queries ...string) workload {
	return func(ctx context.Context, conn *pgx.Conn, digest hash.Hash) (total int64, err error) {
		for _, query := range queries {
			rows, err := digestRows(ctx, conn, query, digest)
			if err != nil {
				return 0, err
			}
			total += rows
		}
		return total, nil
	}
}

func writeBatch(ctx context.Context, conn *pgx.Conn, digest hash.Hash) (int64, error) {
	if _, err := conn.Exec(ctx, "CREATE TEMP TABLE visits (id integer, page text, visitor text, millis integer)"); err != nil {
		return 0, err
	}
	var inserts pgx.Batch
	random, pages := rand.New(rand.NewPCG(1, 1)), []string{"/", "/cart", "/checkout", "/search"}
	for i := range batchRows {
		inserts.Queue("INSERT INTO visits VALUES ($1, $2, $3, $4)", strconv.Itoa(i), pages[random.IntN(len(pages))],
			fmt.Sprintf("user%d@example.com", random.IntN(2000)), strconv.Itoa(20+random.IntN(400)))
	}
	if err := conn.SendBatch(ctx, &inserts).Close(); err != nil {
		return 0, err
	}
	_, err := digestRows(ctx, conn, "SELECT page, sum(id * millis), max(visitor) FROM visits GROUP BY page ORDER BY page", digest)
	return batchRows, err
}

// fetch runs a workload on a new connection. The login is not counted.
func fetch(ctx context.Context, url string, work workload) (result, error) {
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

	var got result
	digest := sha256.New()
	login := socket.Received.Load() + socket.Sent.Load()
	start := time.Now()
	if got.rows, err = work(ctx, conn, digest); err != nil {
		return result{}, err
	}
	got.elapsed = time.Since(start)
	got.bytes = socket.Received.Load() + socket.Sent.Load() - login
	got.digest = [sha256.Size]byte(digest.Sum(nil))
	return got, nil
}

func digestRows(ctx context.Context, conn *pgx.Conn, query string, digest hash.Hash) (count int64, err error) {
	rows, err := conn.Query(ctx, query, pgx.QueryExecModeSimpleProtocol) // as psql does
	if err != nil {
		return 0, err
	}
	defer rows.Close()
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
		digest.Write(row)
	}
	return rows.CommandTag().RowsAffected(), rows.Err()
}
