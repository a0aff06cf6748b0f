package server_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5"

	"github.com/pgpress/pgpress/examples/internal/servertest"
)

func TestCopyRoundTrip(t *testing.T) {
	conn := connect(t)
	conn.Rows(createTyped)
	columns := []string{"i", "f", "n", "b", "t", "y", "ts"}
	rows := pgx.CopyFromRows([][]any{sample.values(), make([]any, len(columns)), {nil, nil, nil, nil, "", []byte{}, nil}})
	_, err := conn.CopyFrom(t.Context(), pgx.Identifier{"typed"}, columns, rows)
	check(t, err)
	wantSample(t, conn, pgx.QueryExecModeCacheStatement)
	conn.Want("SELECT t, y FROM typed WHERE i IS NULL", "NULL|NULL\n|\\x")
	want := conn.Rows("SELECT * FROM typed")

	for _, options := range []string{"", "WITH (FORMAT binary)"} {
		var data bytes.Buffer
		_, err := conn.PgConn().CopyTo(t.Context(), &data, "COPY (SELECT * FROM (typed)) TO STDOUT "+options)
		check(t, err)
		conn.Rows("DELETE FROM typed")
		tag, err := conn.PgConn().CopyFrom(t.Context(), iotest.OneByteReader(&data), "COPY typed FROM STDIN "+options)
		if err != nil || tag.String() != "COPY 3" {
			t.Errorf("%q: %q, %v", options, tag, err)
		}
		conn.Want("SELECT * FROM typed", want)
	}
}

func TestCopyTextEscapes(t *testing.T) {
	conn := connect(t)
	conn.Rows("CREATE TABLE t (s text)")
	_, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader("\\101\\x42\\q\\\\\r\n\n\\N\n\\.\nignored\n"), "COPY t FROM STDIN")
	check(t, err)
	conn.Want("SELECT s FROM t", "ABq\\\n\nNULL")
}

func TestFailedCopyLeavesNothing(t *testing.T) {
	conn := connect(t)
	conn.Rows("CREATE TABLE t (n integer PRIMARY KEY)")
	rest := strings.Repeat("3\n", 100_000) // still on its way when the server refuses
	for _, bad := range []struct {
		state, options string
		data           io.Reader
	}{
		{"22P02", "", strings.NewReader("1\nx\n" + rest)},
		{"22P04", "", strings.NewReader("1\n2\t2\n" + rest)},
		{"23505", "", strings.NewReader(rest)},
		{"57014", "", io.MultiReader(strings.NewReader("1\n"), iotest.ErrReader(errors.New("disk failed")))},
		{"22P04", "BINARY", strings.NewReader(rest)},
		{"22P04", "BINARY", strings.NewReader("PGCOPY")},
	} {
		if _, err := conn.PgConn().CopyFrom(t.Context(), bad.data, "COPY t FROM STDIN "+bad.options); servertest.State(err) != bad.state {
			t.Errorf("got %v, want SQLSTATE %s", err, bad.state)
		}
		conn.Want("SELECT count(*) FROM t", "0")
	}
	_, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader("1\n2"), "COPY t FROM STDIN")
	check(t, err)
	conn.Want("SELECT n FROM t", "1\n2")
}
