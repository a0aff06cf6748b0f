package integration

import (
	"bytes"
	"context"
	"database/sql"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/pgpress/pgpress/examples/internal/servertest"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

const (
	allOrders  = "SELECT * FROM orders"
	createCopy = `CREATE TEMP TABLE orders_copy (id integer, customer_id integer, status text,
		total numeric(10,2), created_at timestamp, email text, note text)`
)

var check = servertest.Check

type order struct {
	ID, Customer int64
	Status       string
	Total        float64
	Created      time.Time
	Email        string
	Note         *string
}

func pgxOrders(t *testing.T, conn *servertest.Conn) []order {
	t.Helper()
	rows, _ := conn.Query(t.Context(), allOrders+" WHERE id > $1", 0)
	orders, err := pgx.CollectRows(rows, pgx.RowToStructByPos[order])
	if err != nil || len(orders) != servertest.Orders {
		t.Fatalf("got %d orders, %v", len(orders), err)
	}
	return orders
}

func wantOrders(t *testing.T, db *sql.DB, query string, want []order) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query+" WHERE id > $1", 0)
	check(t, err)
	defer rows.Close()
	var got []order
	for rows.Next() {
		var o order
		check(t, rows.Scan(&o.ID, &o.Customer, &o.Status, &o.Total, &o.Created, &o.Email, &o.Note))
		o.Created = o.Created.UTC()
		got = append(got, o)
	}
	check(t, rows.Err())
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: the %d rows differ from the %d plain ones", query, len(got), len(want))
	}
}

func TestPgxRowsEqualPlain(t *testing.T) {
	url := servertest.Start(t).URL()
	plain := servertest.Connect(t, url+servertest.Plain)
	text := plain.Rows(allOrders)
	binary := pgxOrders(t, plain)
	for name, mode := range servertest.Modes {
		t.Run(name, func(t *testing.T) {
			conn := servertest.Connect(t, url+mode)
			conn.Want(allOrders, text)
			if !reflect.DeepEqual(pgxOrders(t, conn), binary) {
				t.Error("the binary rows differ")
			}
			stats := conn.Stats()
			servertest.WantShrunk(t, stats.Received)
			if !stats.Confirmed || !strings.HasPrefix(name, stats.Format.String()) {
				t.Errorf("stats: %+v", stats)
			}
			if socket := conn.Socket.Received.Load(); stats.Received.WireBytes != socket {
				t.Errorf("the statistics count %d bytes, the socket %d", stats.Received.WireBytes, socket)
			}
		})
	}
}

func TestPgxCopyBothWays(t *testing.T) {
	url := servertest.Start(t).URL()
	want := servertest.Connect(t, url+servertest.Plain).Rows(allOrders)
	for name, mode := range servertest.Modes {
		t.Run(name, func(t *testing.T) {
			conn := servertest.Connect(t, url+mode)
			var data bytes.Buffer
			_, err := conn.PgConn().CopyTo(t.Context(), &data, "COPY orders TO STDOUT")
			check(t, err)
			servertest.WantShrunk(t, conn.Stats().Received)

			conn.Rows(createCopy)
			_, err = conn.PgConn().CopyFrom(t.Context(), &data, "COPY orders_copy FROM STDIN")
			check(t, err)
			conn.Want("SELECT * FROM orders_copy", want)
			if sent := conn.Stats().Sent; strings.HasPrefix(name, "data") {
				servertest.WantShrunk(t, sent)
			} else if sent.Wrappers != 0 {
				t.Errorf("CompressedMessages has no wrappers from the client, yet: %+v", sent)
			}
		})
	}
}

func TestDatabaseSQLThroughPgx(t *testing.T) {
	url := servertest.Start(t).URL()
	want := pgxOrders(t, servertest.Connect(t, url+servertest.Plain))
	for name, mode := range servertest.Modes {
		t.Run(name, func(t *testing.T) {
			config, err := pgx.ParseConfig(url + mode)
			check(t, err)
			check(t, pgxpress.Configure(&config.Config))
			var conn *pgx.Conn
			db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(_ context.Context, c *pgx.Conn) error {
				conn = c
				return nil
			}))
			defer db.Close()
			wantOrders(t, db, allOrders, want)
			servertest.WantShrunk(t, pgxpress.Stats(conn.PgConn()).Received)
		})
	}
}
