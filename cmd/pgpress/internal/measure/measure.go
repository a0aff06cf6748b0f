// Package measure runs a query once against a stock server, and reports what
// each way of compressing would have made of the reply.
package measure

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/sqlstate"
)

// lastRequestTimeout bounds the wait for a server that is told to cancel or to close.
const lastRequestTimeout = 5 * time.Second

// Progress is how much of the reply has arrived.
type Progress struct{ Rows, Bytes int64 }

// Query runs one statement in a read-only transaction, which it never commits.
// It calls progress as the reply arrives. Ending ctx cancels the statement on
// the server too.
func Query(ctx context.Context, database *Database, sql string, progress func(Progress)) (*Report, error) {
	if strings.Trim(sql, "; \t\r\n") == "" {
		return nil, errors.New("the query is empty")
	}
	conn, err := database.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer lastRequest(conn.Close)
	if err := send(ctx, conn, sql); err != nil {
		return nil, err
	}
	cancelled := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(cancelled)
		lastRequest(conn.CancelRequest)
		conn.Conn().Close()
	})
	report, err := compare(conn.Conn(), progress)
	if !stop() {
		<-cancelled
		return nil, fmt.Errorf("the query was cancelled: %w", context.Cause(ctx))
	}
	return report, err
}

// lastRequest makes a request whose failure changes nothing for the user.
func lastRequest(request func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), lastRequestTimeout)
	defer cancel()
	_ = request(ctx)
}

// send leaves the reply for the caller to read from the socket.
func send(ctx context.Context, conn *pgconn.PgConn, sql string) error {
	if err := conn.Exec(ctx, "BEGIN READ ONLY").Close(); err != nil {
		return err
	}
	// Parse takes a single statement, so none can follow a COMMIT and write.
	if _, err := conn.Prepare(ctx, "", sql, nil); err != nil {
		return explain(err)
	}
	if err := conn.SyncConn(ctx); err != nil {
		return err
	}
	conn.Frontend().Send(&pgproto3.Query{String: sql})
	return conn.Frontend().Flush()
}

func explain(err error) error {
	var refusal *pgconn.PgError
	// The message may be translated; the routine that raises it is not.
	if errors.As(err, &refusal) && refusal.Code == sqlstate.SyntaxError && refusal.Routine == "exec_parse_message" {
		return errors.New("give one statement, not several; settings can go in PGOPTIONS")
	}
	return err
}
