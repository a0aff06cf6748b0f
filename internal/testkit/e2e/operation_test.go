//go:build slow && unix

package e2e

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// A client is a stock driver's connection.
type client struct {
	*pgconn.PgConn
	ctx context.Context
}

func dial(ctx context.Context, addr string) (client, error) {
	conn, err := pgconn.Connect(ctx, url(addr, pgtest.Database)+"?sslmode=disable")
	return client{conn, ctx}, err
}

// dial returns a client that fails rather than hangs, and ends with the test.
func (db *database) dial(addr string) client {
	db.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	db.t.Cleanup(cancel)
	c, err := dial(ctx, addr)
	pgtest.Check(db.t, err)
	db.t.Cleanup(c.close)
	return c
}

func (c client) close() { c.Close(c.ctx) }

func sqlstate(err error) string {
	var failure *pgconn.PgError
	if errors.As(err, &failure) {
		return failure.Code
	}
	return ""
}

// An operation moves a batch, and enters in the receipt what has arrived.
type operation struct {
	name     string
	run      func(client, batch, *receipt) error
	sqlstate string // of the error that it is meant to end in
	stores   bool   // the batch, in the table copied
}

var operations = []operation{
	{name: "query", run: client.query},
	{name: "error", run: client.failingQuery, sqlstate: "22012"},
	{name: "cancel", run: client.cancelledQuery, sqlstate: "57014"},
	{name: "pipeline", run: client.pipeline},
	{name: "COPY TO", run: client.copyTo},
	{name: "COPY FROM", run: client.copyFrom, stores: true},
	{name: "failed COPY", run: client.failingCopy, sqlstate: "22P02"},
}

func (o operation) endedAsMeant(err error) bool {
	return (err == nil) == (o.sqlstate == "") && sqlstate(err) == o.sqlstate
}

func readResults(results *pgconn.MultiResultReader, got *receipt) error {
	for results.NextResult() {
		rows := results.ResultReader()
		for rows.NextRow() {
			got.add(rows.Values())
		}
		_, _ = rows.Close() // results has the error too
	}
	return results.Close()
}

func (c client) query(b batch, got *receipt) error { return readResults(c.Exec(c.ctx, b.all()), got) }

func (c client) failingQuery(b batch, got *receipt) error {
	return readResults(c.Exec(c.ctx, b.sql(1, b.rows+1, fmt.Sprintf("1 / (%d - i) >= 0", b.rows+1))), got)
}

// trickle selects the batch, enough more to push it out of the server's buffer,
// and then slow rows without end.
func (b batch) trickle() string {
	return b.sql(1, math.MaxInt32, fmt.Sprintf("CASE WHEN i > %d THEN pg_sleep(0.01) IS NOT NULL ELSE true END", b.rows+200))
}

// interrupt starts an endless result, and calls stop once the batch has arrived.
func (c client) interrupt(b batch, got *receipt, stop func() error) error {
	rows := c.ExecParams(c.ctx, b.trickle(), nil, nil, nil, nil)
	for rows.NextRow() {
		got.add(rows.Values())
		if got.rows != b.rows {
			continue
		}
		if err := stop(); err != nil {
			return err
		}
	}
	_, err := rows.Close()
	return err
}

func (c client) cancelledQuery(b batch, got *receipt) error {
	return c.interrupt(b, got, func() error { return c.CancelRequest(c.ctx) })
}

// pipeline sends three queries, each with its own Sync, before it reads.
func (c client) pipeline(b batch, got *receipt) error {
	const parts = 3
	p := c.StartPipeline(c.ctx)
	for i := range parts {
		p.SendQueryParams(b.sql(b.rows*i/parts+1, b.rows*(i+1)/parts, "true"), nil, nil, nil, nil)
		p.SendPipelineSync()
	}
	err := p.Flush()
	for i := 0; i < 2*parts && err == nil; i++ {
		var result any
		result, err = p.GetResults()
		if rows, ok := result.(*pgconn.ResultReader); ok && err == nil {
			for rows.NextRow() {
				got.add(rows.Values())
			}
			_, err = rows.Close()
		}
	}
	return cmp.Or(err, p.Close())
}

func (c client) copyTo(b batch, got *receipt) error {
	_, err := c.CopyTo(c.ctx, got, "COPY ("+b.all()+") TO STDOUT")
	return err
}

const copyIn = "COPY copied FROM STDIN"

// copyFrom enters as many rows as the server has acknowledged.
func (c client) copyFrom(b batch, got *receipt) error {
	tag, err := c.CopyFrom(c.ctx, bytes.NewReader(b.text()), copyIn)
	_, _ = got.Write(batch{b.id, int(tag.RowsAffected())}.text())
	return err
}

// failingCopy goes on sending after the row that the server refuses. It enters
// the rows before the line that the error names.
func (c client) failingCopy(b batch, got *receipt) error {
	text := b.text()
	_, err := c.CopyFrom(c.ctx, bytes.NewReader(slices.Concat(text, []byte("no\tnumbers\tat\tall\n"), text)), copyIn)
	var failure *pgconn.PgError
	var line int
	if errors.As(err, &failure) {
		if _, err := fmt.Sscanf(failure.Where, "COPY copied, line %d", &line); err == nil {
			_, _ = got.Write(batch{b.id, line - 1}.text())
		}
	}
	return err
}
