package integration

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	wire "github.com/jeroenrinzema/psql-wire"

	"github.com/pgpress/pgpress/examples/internal/server"
	"github.com/pgpress/pgpress/examples/internal/servertest"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/pgwire"
)

// servePsqlWire answers every query with result, one Write per row, from behind NewListener.
func servePsqlWire(t *testing.T, result *pgconn.Result, tlsConfig *tls.Config) (url string) {
	var columns wire.Columns
	for _, field := range result.FieldDescriptions {
		columns = append(columns, wire.Column{Name: field.Name, Oid: pgtype.TextOID})
	}
	answer := func(_ context.Context, writer wire.DataWriter, _ []wire.Parameter) error {
		for _, row := range result.Rows {
			values := make([]any, len(row))
			for i, value := range row {
				if value != nil {
					values[i] = string(value)
				}
			}
			if err := writer.Row(values); err != nil {
				return err
			}
		}
		return writer.Complete(fmt.Sprintf("SELECT %d", len(result.Rows)))
	}
	srv, err := wire.NewServer(func(context.Context, wire.Query) (wire.PreparedStatements, error) {
		return wire.Prepared(wire.NewStatement(answer, wire.WithColumns(columns))), nil
	}, wire.Logger(slog.New(slog.DiscardHandler)))
	check(t, err)
	t.Cleanup(func() { srv.Close() })
	url = servertest.Serve(t, func(listener net.Listener) error {
		// The linger never ends, so that a busy machine changes no byte.
		return srv.Serve(pgwire.NewListener(listener, &pgwire.Config{Settings: guc.Default(), TLS: tlsConfig, Linger: time.Hour}))
	})
	if tlsConfig != nil {
		url = strings.Replace(url, "sslmode=disable", "sslmode=require", 1)
	}
	return url
}

// socketBytes returns what the orders cost at the socket, TLS records included.
func socketBytes(t *testing.T, url, want string) int64 {
	conn := servertest.Connect(t, url)
	before := conn.Socket.Received.Load()
	conn.Want(allOrders, want)
	servertest.WantShrunk(t, conn.Stats().Received)
	return conn.Socket.Received.Load() - before
}

func TestPsqlWireSendsAsFewBytesAsTheCommStack(t *testing.T) {
	eachTransport(t, func(t *testing.T, serverTLS, _ *tls.Config) {
		stackURL := servertest.Start(t, func(c *server.Config) { c.TLS = serverTLS }).URL()
		plain := servertest.Connect(t, stackURL+servertest.Plain)
		results, err := plain.PgConn().Exec(t.Context(), allOrders).ReadAll()
		check(t, err)
		wrappedURL := servePsqlWire(t, results[0], serverTLS)
		want := plain.Rows(allOrders)

		for name, mode := range servertest.Modes {
			stack := socketBytes(t, stackURL+mode, want)
			wrapped := socketBytes(t, wrappedURL+mode, want)
			excess := 100 * float64(wrapped-stack) / float64(stack)
			t.Logf("%s: Comm stack %d bytes, psql-wire %d (%+.2f%%)", name, stack, wrapped, excess)
			if excess > 1 {
				t.Errorf("%s: psql-wire sends over 1%% more", name)
			}
		}
	})
}
