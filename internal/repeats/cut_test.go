package repeats

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/wire"
)

// outline returns the text of a message's template, with ? for each hole.
func outline(e *Encoder, typ byte, body []byte) string {
	m := e.cut(typ, body)
	var pieces []string
	for i := range len(m.holes) + 1 {
		text, _ := m.piece(i)
		pieces = append(pieces, string(text))
	}
	return strings.Join(pieces, "?")
}

func sqlOutline(e *Encoder, sql string) string {
	return strings.TrimSuffix(outline(e, wire.Query, []byte(sql+"\x00")), "\x00")
}

func TestTemplatesOfSQL(t *testing.T) {
	for _, c := range []struct{ sql, want string }{
		{`SELECT a1, t2.b_3, "c 4", d$5, $6 FROM é7`, `SELECT a1, t2.b_3, "c 4", d$5, $6 FROM é7`},
		{`SELECT "it's", "a""--" FROM t`, `SELECT "it's", "a""--" FROM t`},
		{`SELECT nullif(a, b), truest, a - b, a / b, c[i]`, `SELECT nullif(a, b), truest, a - b, a / b, c[i]`},
		{`SELECT U&"d\0061ta", date'2026-01-01'`, `SELECT U&"d\0061ta", date?`},
		{`WHERE a = 1 AND b=-2.5e-7 OR c > .5 LIMIT 0x1F`, `WHERE a =? AND b=? OR c >? LIMIT?`},
		{`WHERE a = 'it''s' AND b = E'\'x\\' AND c = 'C:\' OR d`, `WHERE a =? AND b =? AND c =? OR d`},
		{`WHERE a = U&'\0061' OR b = B'01' OR c = x'ff' OR d = N'e'`, `WHERE a =? OR b =? OR c =? OR d =?`},
		{`WHERE a = $$'$$ AND b = $x1$ $$ $x $x1$ AND c`, `WHERE a =? AND b =? AND c`},
		{`WHERE a = true AND b IS NULL AND c = False`, `WHERE a =? AND b IS? AND c =?`},
		{"SELECT /* a /* ' */ b */ c -- it's\nFROM t --", "SELECT? c?\nFROM t?"},
		{`UPDATE t SET a = '2026-01-01'::date, b = ARRAY[[1],[2]]::int[], c = d::text`, `UPDATE t SET a =?, b =?, c = d::text`},
		{`WHERE a IN (1, 2, 'x') AND b IN ($1,$2, $3) AND f($4, $5)`, `WHERE a IN (?) AND b IN (?) AND f($4, $5)`},
		{"WHERE a in($1,$2) AND\nb\nIN (\n\t$3,\n\t$4\n) AND c < min($5, $6)", "WHERE a in(?) AND\nb\nIN (?\n) AND c < min($5, $6)"},
		{`VALUES (1, 'a', DEFAULT), (-2, NULL, 3) RETURNING id`, `VALUES (?) RETURNING id`},
		// With standard_conforming_strings off.
		{`WHERE a = 'it\'s secret' OR b`, `WHERE a =? OR b`},
		{`WHERE a = 'dogs\' bowls' OR b = 'cats\' toys'`, `WHERE a =? OR b =?`},
		// These are SQL with either setting, or in SJIS too.
		{`WHERE a = 'it\'s secret --'`, `WHERE a = ?`},
		{`SELECT a, 'b\', ' || 'secret --' AS c`, `SELECT a, ?`},
		{"SELECT E'\x95\\', 'secret --'", `SELECT ?`},
		{"SELECT $\x83@$secret$\x83@$ AS a", `SELECT? AS a`},
		// A string goes on after a line break.
		{"SELECT E''\n'\\'secret --' AS a", `SELECT? AS a`},
		{"SELECT E'' -- b\n'\\'secret --' AS a", `SELECT? AS a`},
		// The value of a setting or an option needs no quotes.
		{`SET app.token = secret; SELECT a = b`, `SET app.token =?; SELECT a = b`},
		{`/**/ set local app.token to "secret", secret`, `? set local app.token to?`},
		{`BEGIN; SET ROLE secret; SET SESSION AUTHORIZATION "secret"`, `BEGIN; SET ROLE?; SET SESSION AUTHORIZATION?`},
		{`SET TIME ZONE secret`, `SET TIME ZONE?`},
		{`ALTER ROLE a SET app.token TO secret`, `ALTER ROLE a SET?`},
		{`CREATE FUNCTION f() RETURNS int SET a = secret AS ''`, `CREATE FUNCTION f() RETURNS int SET?`},
		{`CREATE TABLE t () WITH (a = secret)`, `CREATE TABLE t () WITH (a =?`},
		{`SET TRANSACTION READ ONLY; UPDATE t SET a = b`, `SET TRANSACTION READ ONLY; UPDATE t SET a = b`},
		// No SQL.
		{`SELECT 'secret`, `?`},
		{`SELECT "secret`, `?`},
		{`SELECT /* secret`, `?`},
		{`SELECT $a$ secret`, `?`},
		{`\copy secret`, `?`},
	} {
		if got := sqlOutline(&Encoder{FromClient: true}, c.sql); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.sql, got, c.want)
		}
	}
}

func TestTemplatesOfOtherMessages(t *testing.T) {
	client := &Encoder{FromClient: true}
	bind := &pgproto3.Bind{
		DestinationPortal: "C_7", PreparedStatement: "stmtcache_abc123",
		ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{1, 2}, nil}, ResultFormatCodes: []int16{1},
	}
	for _, c := range []struct {
		encoder *Encoder
		message pgproto3.Message
		want    string
	}{
		{client, &pgproto3.Parse{Query: "SELECT $1"}, "\x00SELECT $1\x00\x00\x00"},
		{client, &pgproto3.Parse{Name: "S_1", Query: "LIMIT 5", ParameterOIDs: []uint32{21}}, "S_?\x00LIMIT?\x00?"},
		{client, bind, "C_?\x00stmtcache_?\x00?\x00\x01\x00\x01"},
		{client, &pgproto3.Describe{ObjectType: 'S', Name: "__asyncpg_stmt_1f__"}, "S__asyncpg_stmt_?\x00"},
		{client, &pgproto3.Close{ObjectType: 'P', Name: "x7k2"}, "P?\x00"},
		{client, &pgproto3.Execute{}, "\x00\x00\x00\x00\x00"},
		{client, &pgproto3.CopyFail{Message: "secret"}, "?"},
		{&Encoder{}, &pgproto3.CommandComplete{CommandTag: []byte("INSERT 0 12")}, "INSERT 0 ?\x00"},
		{&Encoder{}, &pgproto3.ParameterDescription{ParameterOIDs: []uint32{21}}, "?"},
	} {
		encoded, err := c.message.Encode(nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := outline(c.encoder, encoded[0], encoded[wire.HeaderSize:]); got != c.want {
			t.Errorf("%T: got %q, want %q", c.message, got, c.want)
		}
	}
}

func TestNoValueStaysInATemplateThatIsFull(t *testing.T) {
	for _, sql := range []string{
		"INSERT INTO t VALUES " + strings.Repeat("(now(), 'secret'), ", 2*maxHoles) + "RETURNING id",
		strings.Repeat(strings.Repeat("name ", 200)+"'secret' ", 30),
	} {
		e := &Encoder{FromClient: true}
		if got := sqlOutline(e, sql); strings.Contains(got, "secret") {
			t.Errorf("the template of %.40s... has a literal", sql)
		}
		if holes, size := len(e.message.holes), e.message.templateSize(); holes > maxHoles || size > MaxTemplate {
			t.Errorf("the template of %.40s... has %d holes and %d bytes", sql, holes, size)
		}
	}
}

func TestALongLiteralIsComparedWithNoOther(t *testing.T) {
	a, b := randomHex(1, 2000), randomHex(2, 2000)
	for _, format := range []string{
		"INSERT INTO t VALUES ('%s', '%s')", "SELECT /*%s*/ $$%s$$", "SET a = '%s', '%s'",
		strings.Repeat("f(1) + ", maxHoles) + "'%s' || '%s'", strings.Repeat("name ", 3000) + "'%s' || '%s'",
		"SELECT '%s', '%s", `SELECT 'a\', '%s', '%s' --'`,
	} {
		size := func(x, y string) int {
			return len(roundTrip(t, &Encoder{FromClient: true}, new(Decoder), query(fmt.Sprintf(format, x, y))))
		}
		if gain := size(a, b) + size(b, a) - size(a, a) - size(b, b); gain > 4 {
			t.Errorf("%.40s is %d bytes shorter with equal literals", format, gain)
		}
	}
}

func TestHostileSQLIsCutInLinearTime(t *testing.T) {
	for _, unit := range []string{",", "-", "(", " ", "$1,", "[", "1::a", `'\'`, "$a$$b", "/*", "é["} {
		text := "a IN (b) ARRAY[" + strings.Repeat(unit, (MaxBody-100)/len(unit))
		roundTrip(t, &Encoder{FromClient: true}, new(Decoder), query(text)) // or it takes minutes
	}
}
