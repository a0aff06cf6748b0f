// Package measure reports what each way of compressing would have made of a stock
// server's replies to some statements, or of whole connections to it.
package measure

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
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

// Query runs the statements in one session, each in a read-only transaction that
// it never commits. It calls progress as the replies arrive. Ending ctx cancels
// the statement on the server too.
func Query(ctx context.Context, database *Database, statements []string, progress func(Progress)) (*Report, error) {
	if slices.ContainsFunc(statements, isEmpty) {
		return nil, errors.New("the query is empty")
	}
	conn, err := database.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer lastRequest(conn.Close)
	_, hasTLS := conn.Conn().(*tls.Conn)
	c, err := newComparison(encryption(hasTLS))
	if err != nil {
		return nil, err
	}
	defer c.close()
	for i, sql := range statements {
		err := measureStatement(ctx, conn, sql, c, progress)
		if err != nil && len(statements) > 1 {
			err = fmt.Errorf("statement %d: %w", i+1, err)
		}
		if err != nil {
			return nil, err
		}
	}
	return &c.report, nil
}

func isEmpty(sql string) bool { return strings.Trim(sql, "; \t\r\n") == "" }

func measureStatement(ctx context.Context, conn *pgconn.PgConn, sql string, c *comparison, progress func(Progress)) error {
	if err := send(ctx, conn, sql); err != nil {
		return err
	}
	cancelled := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(cancelled)
		lastRequest(conn.CancelRequest)
		conn.Conn().Close()
	})
	err := c.add(conn.Conn(), progress)
	if !stop() {
		<-cancelled
		return fmt.Errorf("the query was cancelled: %w", context.Cause(ctx))
	}
	if err != nil {
		return err
	}
	// The statement may have made its transaction writable, so the next gets another.
	return conn.Exec(ctx, "ROLLBACK").Close()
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
