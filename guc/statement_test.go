package guc_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func ExampleSession_Exec() {
	// A server gets its Session from pgwire.Conn.Settings.
	settings, _ := guc.NewSession(guc.Default(), nil, func(compress.Method) error { return nil })
	for _, sql := range []string{"SET protocol_backend_compression TO 'lz4';", "show protocol_backend_compression", "SELECT 1"} {
		result, err := settings.Exec(sql)
		switch {
		case err != nil:
			fmt.Println("ErrorResponse:", err)
		case result == nil:
			fmt.Println("the server runs", sql)
		case result.Column != "":
			fmt.Println("one row:", result.Column, "=", result.Value)
		default:
			fmt.Println("CommandComplete:", result.Tag)
		}
	}
	// Output:
	// CommandComplete: SET
	// one row: protocol_backend_compression = lz4
	// the server runs SELECT 1
}

// A twin is one of our settings, and one of PostgreSQL's with the same type and default.
type twin struct{ ours, theirs string }

// In each script NAME stands for the setting, and "|" divides the statements.
var scripts = map[twin][]string{
	{number, "geqo_pool_size"}: {
		"SET NAME = 5", "set NAME to 5;", "SET SESSION NAME=5 ; ;", ";SET NAME = +5", "SET NAME = - 5", "SET NAME = '5'",
		"SET NAME = 010", "SET NAME = '010'", "SET NAME = '0x1f'", "SET NAME = 2.5", "SET NAME = 1e3", "SET NAME = .6",
		"SET NAME = ' 5 '", "SET NAME = 99999999999", "SET NAME = ''", "SET NAME = five", `SET NAME = "5"`,
		`SET NAME = E'\x31\062\u0033'`, `SET NAME = e'1\''`, `SET NAME = E'\t5\n'`, `SET NAME = U&'\0031\+000032'`, "SET NAME = '1''2'",
		"SET NAME = $$5$$", "SET NAME = $a$5$a$", "SET NAME = $a$5$$", "SET NAME = $1", "SET NAME = '1' -- one\n '2'", "SET NAME = '1' '2'",
		"/* a /* nested */ ; one */ SET/**/NAME -- rest\n=\t5 -- end", "SET NAME = 5 /* open", "SET NAME = '5", "SET NAME = ';'",
		"SET NAME = 1, 2", "SET NAME = 1,", "SET NAME", "SET NAME =", "SET NAME 5", "SET NAME = 5 6", "SET NAME = (5)",
		"SET NAME = -'5'", "SET NAME = 1kB", "SET NAME = zstd:3", "SET NAME := 5",
		`SET "NAME" = 5`, `SET U&"NAME" = 5`, `SHOW "NAME";`, "SHOW NAME x", "RESET NAME = 5", "SET NAME_x = 1", "SHOW NAME_x",
		"SET NAME = 5|RESET NAME", "SET NAME = 5|SET NAME TO DEFAULT", "SET NAME = 5|SET NAME = 'default'", "SET NAME = 5|reset all;",
		"SET NAME = DEFAULT, 1", "SET NAME FROM", "SET LOCAL NAME = 5", "SET LOCAL NAME = x",
		"BEGIN|SET LOCAL NAME = 5|SHOW NAME|COMMIT", "BEGIN|SET LOCAL NAME = 5|SET NAME FROM CURRENT|COMMIT",
		"SET NAME = 5|BEGIN|SET LOCAL NAME TO DEFAULT|SHOW NAME|COMMIT", "SET NAME = 5|BEGIN|RESET ALL|SHOW NAME|ROLLBACK",
	},
	{framing, "debug_print_plan"}: {"SET NAME = on", "SET NAME TO TRUE", "SET NAME = 'Ye'", "SET NAME = 1", "SET NAME = o", "SET NAME = 2"},
}

func TestExecAnswersAsPostgreSQLDoes(t *testing.T) {
	conn, err := pgconn.Connect(t.Context(), pgtest.Start(t, pgtest.Options{}).ConnString())
	must(t, err)
	defer conn.Close(t.Context())
	for names, list := range scripts {
		for _, script := range list {
			must(t, conn.Exec(t.Context(), "RESET ALL").Close())
			s := session(t, guc.Default())
			for sql := range strings.SplitSeq(script+"|SHOW NAME", "|") {
				// Upper case shows that names are folded, in quotes too.
				got := ourAnswer(s, strings.ReplaceAll(sql, "NAME", strings.ToUpper(names.ours)))
				want := theirAnswer(t, conn, strings.ReplaceAll(sql, "NAME", strings.ToUpper(names.theirs)))
				if got != strings.ReplaceAll(want, names.theirs, names.ours) {
					t.Errorf("%q in %q: got %q, PostgreSQL gives %q", sql, script, got, want)
				}
			}
		}
	}
}

// ourAnswer is a server that leaves all that it can to guc.
func ourAnswer(s *guc.Session, sql string) string {
	column, isOurs := guc.Describe(sql)
	result, err := s.Exec(sql)
	var refusal *guc.Error
	switch {
	case errors.As(err, &refusal) && isOurs:
		return refusal.Code
	case result != nil && isOurs:
		return strings.TrimSpace(result.Tag + " " + column + " " + result.Value)
	case sql == "BEGIN":
		s.Begin()
	case sql == "COMMIT":
		s.Commit()
	case sql == "ROLLBACK":
		s.Rollback()
	}
	return strings.ToUpper(strings.Fields(sql)[0])
}

func theirAnswer(t *testing.T, conn *pgconn.PgConn, sql string) string {
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	var refusal *pgconn.PgError
	if errors.As(err, &refusal) {
		return refusal.Code
	}
	must(t, err)
	result := results[0]
	if len(result.Rows) == 0 {
		return result.CommandTag.String()
	}
	return fmt.Sprintf("%s %s %s", result.CommandTag, result.FieldDescriptions[0].Name, result.Rows[0][0])
}

func TestExecTakesQualifiedNames(t *testing.T) {
	for _, name := range []string{"pgpress.adaptive", `"pgpress"."adaptive"`, `"pgpress.adaptive"`, "PGPRESS /**/ . Adaptive"} {
		s := session(t, guc.Default())
		if got := ourAnswer(s, "SET "+name+" = on") + ourAnswer(s, "SHOW "+name); got != "SETSHOW pgpress.adaptive on" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestExecLeavesOtherStatementsAlone(t *testing.T) {
	s := session(t, guc.Default())
	must(t, s.Set(number, "5"))
	for _, sql := range []string{
		"", ";", "-- SET " + number + " = 1", "SELECT 'SET " + number + " = 1'", "SELECT 1; SET " + number + " = 1", "SET" + number + " = 1",
		"UPDATE t SET " + number + " = 1", "SET TIME ZONE 'UTC'", "SET SESSION AUTHORIZATION me", "SET search_path = '", "SHOW ALL",
		"SET", "RESET ALL x", "RESET ALL; SELECT 1", `"set" ` + number + " = 1", "SET " + strings.Repeat("a.", 1e6),
	} {
		_, isOurs := guc.Describe(sql)
		if result, err := s.Exec(sql); isOurs || result != nil || err != nil {
			t.Errorf("%.80q: got %t, %v, %v", sql, isOurs, result, err)
		}
	}
	shows(t, s, number, "5")
}

func TestExecChangesNothingWhenItRefuses(t *testing.T) {
	s := session(t, guc.Default())
	_, err := s.Exec("SET " + number + " = 5; SELECT 1")
	refuses(t, err, "42601", "by itself")
	shows(t, s, number, "0")
	_, err = s.Exec("SET " + allowed + " = zstd, lz4")
	refuses(t, err, "42501", allowed)
}

func FuzzExec(f *testing.F) {
	for _, list := range scripts {
		for _, script := range list {
			f.Add(strings.ReplaceAll(script, "NAME", number))
		}
	}
	f.Fuzz(func(t *testing.T, sql string) {
		_, isOurs := guc.Describe(sql)
		result, err := session(t, guc.Default()).Exec(sql)
		if isOurs != (result != nil || err != nil) {
			t.Errorf("Describe says %t, and Exec gives %v, %v", isOurs, result, err)
		}
	})
}
