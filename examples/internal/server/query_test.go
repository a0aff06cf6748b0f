package server_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/examples/internal/server"
	"github.com/pgpress/pgpress/examples/internal/servertest"
)

var check = servertest.Check

func start(t *testing.T) (url string) {
	return servertest.Start(t, func(c *server.Config) { c.Orders = 10 }).URL() + "&compression=zstd"
}

func connect(t *testing.T) *servertest.Conn { return servertest.Connect(t, start(t)) }

func TestOrdersAreTheSameEveryTime(t *testing.T) {
	first := connect(t)
	second := connect(t)
	first.Want("SELECT count(*) FROM orders", "10")
	second.Want("SELECT * FROM orders", first.Rows("SELECT * FROM orders"))
}

func TestCommandTags(t *testing.T) {
	conn := connect(t)
	for _, step := range [][2]string{
		{"CREATE TEMP TABLE t (n int)", "CREATE TABLE"},
		{"INSERT INTO t VALUES (1), (2), (3) RETURNING n", "INSERT 0 3"},
		{"WITH a(n) AS (SELECT 1), b AS (SELECT 2) UPDATE t SET n = 0 WHERE n IN a", "UPDATE 1"},
		{"DELETE FROM t WHERE n > 0", "DELETE 2"},
		{"SELECT * FROM t", "SELECT 1"},
		{"SHOW server_version", "SHOW"},
		{"-- nothing", ""},
	} {
		if tag, err := conn.Exec(t.Context(), step[0]); err != nil || tag.String() != step[1] {
			t.Errorf("%s: got %q, %v; want %q", step[0], tag, err, step[1])
		}
	}
}

func TestErrors(t *testing.T) {
	conn := connect(t)
	for sql, state := range map[string]string{
		"SELEC 1":                            "42601",
		"SELECT 'open":                       "42601",
		"SELECT ?":                           "42601",
		"SELECT $1":                          "42P02",
		"SELECT $x":                          "42P02",
		"SELECT '\xff'":                      "22021",
		"SELECT * FROM missing":              "42P01",
		"SELECT missing FROM orders":         "42703",
		"INSERT INTO orders (id) VALUES (1)": "23505",
		"SET missing = 1":                    "42704",
		"SET protocol_backend_compression":   "42601",
		"SHOW":                               "42601",
		"SAVEPOINT a":                        "25P01",
		"DEALLOCATE missing":                 "26000",
		"BEGIN SIDEWAYS":                     "42601",
		"COPY () TO STDOUT":                  "0A000",
		"COPY orders TO 'file'":              "0A000",
		"COPY orders TO STDOUT CSV":          "0A000",
		"COPY orders (missing) TO STDOUT":    "42703",
		"ATTACH '" + filepath.Join(t.TempDir(), "other.db") + "' AS other": "22000",
	} {
		conn.WantState(sql, state)
		conn.Want("SELECT 1", "1")
	}
}

const createTyped = "CREATE TABLE typed (i integer, f real, n numeric(10,2), b boolean, t text, y bytea, ts timestamp)"

type typed struct {
	I  int64
	F  float64
	N  float64
	B  bool
	T  string
	Y  []byte
	TS time.Time
}

var sample = typed{-1 << 40, 0.25, 12.5, true, "007'); --\t\\N\n$1", []byte{0, '\\', 255}, time.Date(2026, 2, 3, 4, 5, 6, 7000, time.UTC)}

func (v typed) values() []any { return []any{v.I, v.F, v.N, v.B, v.T, v.Y, v.TS} }

func wantSample(t *testing.T, conn *servertest.Conn, mode pgx.QueryExecMode) {
	t.Helper()
	rows, _ := conn.Query(t.Context(), "SELECT * FROM typed WHERE i IS NOT NULL", mode)
	got, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[typed])
	if err != nil || !reflect.DeepEqual(got, sample) {
		t.Errorf("%v: got %+v, %v; want %+v", mode, got, err, sample)
	}
}

func TestValuesSurviveEveryMode(t *testing.T) {
	conn := connect(t)
	conn.Rows(createTyped)
	modes := []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol}
	for _, insert := range []string{
		"INSERT INTO typed VALUES ($1, $2, $3, $4, $5, $6, $7)",
		"INSERT INTO typed VALUES ($1::int, $2::float8, $3::numeric, $4::bool, $5::text, $6::bytea, $7::timestamp)",
	} {
		conn.Rows("DELETE FROM typed")
		_, err := conn.Exec(t.Context(), insert, sample.values()...)
		check(t, err)
		for _, mode := range modes {
			wantSample(t, conn, mode)
		}
	}
	conn.Want("SELECT i, f, n, b, y, ts FROM typed", `-1099511627776|0.25|12.50|t|\x005cff|2026-02-03 04:05:06.000007`)
}

func TestParameters(t *testing.T) {
	conn := connect(t)
	var kind, text, empty string
	var count int
	const sql = "SELECT typeof($2), $2, $3, count(*) FROM orders WHERE id <= $1 HAVING count(*) >= $4::int"
	check(t, conn.QueryRow(t.Context(), sql, 3, "007", "", 2).Scan(&kind, &text, &empty, &count))
	if kind != "text" || text != "007" || empty != "" || count != 3 {
		t.Errorf("got %q, %q, %q, %d", kind, text, empty, count)
	}
	_, err := conn.PgConn().ExecParams(t.Context(), "SELECT $1::int", [][]byte{[]byte("one")}, nil, nil, nil).Close()
	if servertest.State(err) != "22P02" {
		t.Errorf("bad integer: %v", err)
	}
}

func TestChangedResultTypeIsRefused(t *testing.T) {
	conn := connect(t)
	_, err := conn.Prepare(t.Context(), "all", "SELECT * FROM orders")
	check(t, err)
	conn.Rows("ALTER TABLE orders DROP COLUMN note")
	if _, err := conn.Exec(t.Context(), "all"); servertest.State(err) != "0A000" {
		t.Errorf("got %v", err)
	}
}

// exchange sends messages and a Sync, and returns the types of the replies.
func exchange(t *testing.T, conn *pgconn.PgConn, messages ...pgproto3.FrontendMessage) string {
	for _, message := range append(messages, &pgproto3.Sync{}) {
		conn.Frontend().Send(message)
	}
	check(t, conn.Frontend().Flush())
	var types []byte
	for !bytes.HasSuffix(types, []byte("Z")) {
		reply, err := conn.Frontend().Receive()
		check(t, err)
		encoded, err := reply.Encode(nil)
		check(t, err)
		types = append(types, encoded[0])
	}
	return string(types)
}

func TestExtendedProtocol(t *testing.T) {
	conn := connect(t).PgConn()
	parse := &pgproto3.Parse{Query: "SELECT id FROM orders LIMIT 5"}
	two := &pgproto3.Execute{MaxRows: 2}
	for want, messages := range map[string][]pgproto3.FrontendMessage{
		"12DDsDDsDCCZ": {parse, &pgproto3.Bind{}, two, two, two, two},
		"1tT2T3EZ": {
			parse, &pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'},
			&pgproto3.Close{ObjectType: 'P'}, two,
		},
		"12nIZ": {&pgproto3.Parse{}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, two},
		"1EZ":   {parse, &pgproto3.Bind{Parameters: [][]byte{nil}}, two, parse},
		"EZ":    {&pgproto3.Parse{Query: "SELECT 1; SELECT 2"}, &pgproto3.Bind{}},
	} {
		if got := exchange(t, conn, messages...); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCancel(t *testing.T) {
	conn := connect(t)
	conn.Rows("SET protocol_backend_compression = none")
	// The first rows fill the server's buffer and so show that the query runs. No row follows them.
	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT zeroblob(100000) FROM n WHERE i < 10"
	rows, err := conn.Query(t.Context(), endless)
	check(t, err)
	if !rows.Next() {
		t.Fatal(rows.Err())
	}
	check(t, conn.PgConn().CancelRequest(t.Context()))
	rows.Close()
	if servertest.State(rows.Err()) != "57014" {
		t.Fatalf("got %v", rows.Err())
	}
	conn.Want("SELECT 1", "1")
}

func TestWrapperWithoutNegotiationIsFatal(t *testing.T) {
	conn := servertest.Connect(t, servertest.Start(t).URL()+servertest.Plain).PgConn()
	_, err := conn.Conn().Write([]byte("z\x00\x00\x00\x07\x01\x00\x00"))
	check(t, err)
	_, err = conn.ReceiveMessage(t.Context())
	if fatal := (*pgconn.PgError)(nil); !errors.As(err, &fatal) || fatal.Severity != "FATAL" || fatal.Code != "08P01" {
		t.Errorf("got %v", err)
	}
}
