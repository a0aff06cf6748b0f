package workload

import (
	"context"
	_ "embed" // for setup.sql
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

//go:embed setup.sql
var setup string

// Load makes the tables that the workloads read. It takes some seconds.
func Load(c *pgtest.Cluster) error {
	for _, args := range [][]string{
		{"pgbench", "--initialize", "--scale=1", "--quiet"},
		// VACUUM now, so that neither autovacuum nor a first reader does it later.
		{"psql", "-Xq", "-vON_ERROR_STOP=1", "-c", setup, "-c", "VACUUM (FREEZE, ANALYZE)"},
	} {
		cmd, err := c.Command(args[0], append(args[1:], c.ConnString())...)
		if err != nil {
			return err
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", args[0], err, out)
		}
	}
	return nil
}

// Record returns the server's reply to a simple Query, ReadyForQuery included.
func Record(ctx context.Context, c *pgtest.Cluster, query string) ([]byte, error) {
	conn, err := pgconn.Connect(ctx, c.ConnString())
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	conn.Frontend().Send(&pgproto3.Query{String: query})
	if err := conn.Frontend().Flush(); err != nil {
		return nil, err
	}
	var stream []byte
	for {
		msg, err := conn.ReceiveMessage(ctx)
		if err != nil {
			return nil, err
		}
		if refusal, ok := msg.(*pgproto3.ErrorResponse); ok {
			return nil, pgconn.ErrorResponseToPgError(refusal)
		}
		stream, err = msg.Encode(stream)
		if err != nil {
			return nil, err
		}
		if _, done := msg.(*pgproto3.ReadyForQuery); done {
			return stream, nil
		}
	}
}
