package main

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"hash"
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

// fetch runs the queries on a new connection. The login is not counted.
func fetch(ctx context.Context, url string, queries []string) (result, error) {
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
	for _, query := range queries {
		rows, err := digestRows(ctx, conn, query, digest)
		if err != nil {
			return result{}, err
		}
		got.rows += rows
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
