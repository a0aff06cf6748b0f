// Package measure runs a query once against a stock server, and reports what
// each way of compressing would have made of the reply.
package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// chunkSize is the most that is held of the reply.
const chunkSize = 256 << 10

// farewell bounds the wait for a server that is told to cancel or to close.
const farewell = 5 * time.Second

// Progress is how much of the reply has arrived.
type Progress struct{ Rows, Bytes int64 }

// Query runs one statement in a read-only transaction, which it never commits.
// It calls progress as the reply arrives. Ending ctx cancels the statement on
// the server too.
func Query(ctx context.Context, cfg *pgconn.Config, sql string, progress func(Progress)) (*Report, error) {
	if strings.Trim(sql, "; \t\r\n") == "" {
		return nil, errors.New("the query is empty")
	}
	conn, err := pgconn.ConnectConfig(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer politely(conn.Close)
	if err := send(ctx, conn, sql); err != nil {
		return nil, err
	}
	cancelled := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(cancelled)
		politely(conn.CancelRequest)
		conn.Conn().Close()
	})
	report, err := compare(conn.Conn(), progress)
	if !stop() {
		<-cancelled
		return nil, fmt.Errorf("the query was cancelled: %w", context.Cause(ctx))
	}
	return report, err
}

// politely makes a last request, whose failure changes nothing for the user.
func politely(request func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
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
	const syntaxError = "42601"
	var refusal *pgconn.PgError
	// The message may be translated; the routine that raises it is not.
	if errors.As(err, &refusal) && refusal.Code == syntaxError && refusal.Routine == "exec_parse_message" {
		return errors.New("give one statement, not several; settings can go in PGOPTIONS")
	}
	return err
}

// compare streams a reply through a link for each candidate.
func compare(src io.Reader, progress func(Progress)) (*Report, error) {
	var links []*link
	for _, c := range candidates {
		l, err := newLink(c)
		if err != nil {
			return nil, fmt.Errorf("%s in the %s format: %w", c.method, c.format, err)
		}
		defer l.close()
		links = append(links, l)
	}
	total, err := stream(src, links, progress)
	if err != nil {
		return nil, err
	}
	report := &Report{Rows: total.Rows, Plain: Result{Format: "plain", Method: "none", Bytes: total.Bytes}}
	for _, l := range links {
		report.Compressed = append(report.Compressed, l.result)
	}
	return report, nil
}

func stream(src io.Reader, links []*link, progress func(Progress)) (Progress, error) {
	var r reply
	chunk := make([]byte, chunkSize)
	for !r.done {
		n, err := io.ReadAtLeast(src, chunk, 1)
		if err != nil {
			return Progress{}, fmt.Errorf("the connection was lost after %d rows: %w", r.Rows, err)
		}
		err = r.see(chunk[:n])
		for _, l := range links {
			err = cmp.Or(err, l.carry(chunk[:n]))
		}
		if err != nil {
			return Progress{}, err
		}
		progress(r.Progress)
	}
	return r.Progress, nil
}
