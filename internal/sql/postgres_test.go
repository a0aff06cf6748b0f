//go:build slow

package sql

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// TestPostgreSQLFindsTheSameLiterals sends random text with marks in it. The
// marks that come back in a value are those that were in a string.
func TestPostgreSQLFindsTheSameLiterals(t *testing.T) {
	cluster := pgtest.Start(t, pgtest.Options{})
	for _, c := range []struct {
		encoding, conforming, character string
		dialect                         dialect
	}{
		{"UTF8", "on", "é", dialect{false, asciiSafe}},
		{"UTF8", "off", "中", dialect{true, asciiSafe}},
		{"SJIS", "on", "\xb1\x95\\", dialect{false, shiftJIS}},
		{"SJIS", "off", "\x95\\", dialect{true, shiftJIS}},
		{"BIG5", "off", "\xb3\\", dialect{true, doubleByte}},
	} {
		conn, err := pgconn.Connect(t.Context(), cluster.ConnString())
		pgtest.Check(t, err)
		pgtest.Check(t, conn.Exec(t.Context(), "SET escape_string_warning = off; SET log_min_messages = fatal; "+
			"SET client_encoding = "+c.encoding+"; SET standard_conforming_strings = "+c.conforming).Close())
		random := rand.New(rand.NewPCG(1, 1))
		valid := 0
		for range 2000 {
			text := randomSelect(random, c.character)
			results, err := conn.Exec(t.Context(), text).ReadAll()
			if err != nil {
				continue
			}
			valid++
			var values string
			for _, value := range results[0].Rows[0] {
				values += string(value)
			}
			checkMarks(t, text, values, c.dialect)
		}
		if valid < 200 {
			t.Errorf("%+v: only %d texts were SQL", c, valid)
		}
		pgtest.Check(t, conn.Close(t.Context()))
	}
}

const marks = "GHIJKLMOPQ"

func randomSelect(random *rand.Rand, character string) string {
	parts := []string{"'", "''", `\`, `\'`, `\\`, "', '", "', E'", "'\n'", "' --'\n'", " --", "/*", "*/", "$$", "$a$", `"`, character, character + "'"}
	text := "select " + []string{"'", "E'", "$a$'"}[random.IntN(3)]
	for i := range 1 + random.IntN(4) {
		text += parts[random.IntN(len(parts))] + []string{"", marks[i : i+1]}[random.IntN(2)]
	}
	return text + []string{"'", " --'", "$a$"}[random.IntN(3)]
}

func checkMarks(t *testing.T, text, values string, d dialect) {
	t.Helper()
	var settled Lexer
	certain := settled.Settle([]byte(text), true)
	exact := picture(&Lexer{dialect: d}, text)
	if guessed := picture(&settled, text[:certain]); guessed != exact[:certain] {
		t.Errorf("%q under %+v is %q, but was settled as %q", text, d, exact, guessed)
	}
	for _, mark := range marks {
		if at := strings.IndexRune(text, mark); at >= 0 && (exact[at] == 's') != strings.ContainsRune(values, mark) {
			t.Errorf("%q under %+v is %q, but its values are %q", text, d, exact, values)
		}
	}
}
