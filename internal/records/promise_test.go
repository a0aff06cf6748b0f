package records

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// An application makes exchanges. Which ones is decided by shape, and the row
// values, parameters and literals in them by values.
type application struct{ shape, values *rand.Rand }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// text returns a value that tries to look like SQL, or like another value.
func (a application) text() string {
	var text string
	for range pick(a.values, 0, 1, 3, 3, 40) {
		text += pick(a.values, "secret", "token=4711", "'", `\`, `"`, "--", "/*", "*/", "$$", "$1", "\n", " FROM t", "é", "(", "]")
	}
	return text
}

func (a application) comment() string {
	text := strings.NewReplacer("*", "", "/", "", "\n", "").Replace(a.text())
	return pick(a.values, "/*"+text+"*/", "/* /*"+text+"*/"+text+" */")
}

func (a application) literal() string {
	text := a.text()
	doubled := strings.ReplaceAll(text, "'", "''")
	escaped := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text)
	tag := pick(a.values, "$q$", "$secret_1$")
	number := fmt.Sprint(a.values.IntN(1 << a.values.IntN(30)))
	return pick(a.values,
		"'"+doubled+"'", "'"+doubled+"'::text", "N'"+doubled+"'", "U&'"+doubled+"'", " E'"+escaped+"'", "e'"+escaped+"'",
		tag+text+tag, "$$"+strings.ReplaceAll(text, "$", "")+"$$", "B'0110'", "X'1f'",
		number, " -"+number, "+"+number, number+".25", "."+number, number+"e5", "1.5E-"+number, "0x1f",
		"TRUE", "false", "NULL", "ARRAY["+number+", '"+doubled+"']", "'{}'::int[]")
}

func (a application) list(item func() string) string {
	items := []string{item()}
	for range a.values.IntN(4) {
		items = append(items, item())
	}
	return strings.Join(items, ", ")
}

// sql has enough statements, of sizes that differ enough, to overflow the table.
func (a application) sql() string {
	table := a.shape.IntN(1 << a.shape.IntN(10))
	name := fmt.Sprint("t", table, strings.Repeat("_long", table%8*table%400))
	switch a.shape.IntN(4) {
	case 0:
		return fmt.Sprintf("SELECT a FROM %s WHERE b = %s AND c IN (%s)", name, a.literal(), a.list(a.literal))
	case 1:
		return fmt.Sprintf("INSERT INTO %s VALUES %s", name, a.list(func() string { return "(" + a.list(a.literal) + ")" }))
	case 2:
		return fmt.Sprintf("%s UPDATE %s SET a=%s, b=a*%s", a.comment(), name, a.literal(), a.literal())
	}
	return fmt.Sprintf("DELETE FROM %s -- %s\nWHERE a<%s", name, strings.ReplaceAll(a.text(), "\n", ""), a.literal())
}

func (a application) fields() [][]byte {
	field := func() []byte {
		return pick(a.values, nil, []byte(a.text()), []byte(int64Field(a.values.Uint64N(999))), []byte(strings.Repeat(a.text(), 9)))
	}
	return [][]byte{field(), field()}
}

func (a application) exchange() (request, reply []byte) {
	switch a.shape.IntN(5) {
	case 0, 1:
		request = query(a.sql())
	case 2:
		// A COPY that fails, so that the client never ends it.
		request = query("COPY t FROM STDIN")
		for range a.values.IntN(3) {
			request = append(request, encode(&pgproto3.CopyData{Data: []byte("1\t" + a.text())})...)
		}
	default:
		name := pick(a.shape, "", fmt.Sprint("S_", a.shape.IntN(99)), fmt.Sprintf("stmtcache_%x", a.shape.Uint64()))
		request = encode(
			&pgproto3.Parse{Name: name, Query: a.sql(), ParameterOIDs: []uint32{pick[uint32](a.values, 0, 21, 23), 25}},
			&pgproto3.Bind{PreparedStatement: name, ParameterFormatCodes: pick(a.values, nil, []int16{1}, []int16{0, 1}), Parameters: a.fields()},
			&pgproto3.Execute{}, &pgproto3.Sync{})
		reply = encode(&pgproto3.ParseComplete{}, &pgproto3.BindComplete{})
	}
	if a.shape.IntN(4) > 0 { // a client may know the columns from before
		reply = append(reply, description("a", fmt.Sprint("b", a.shape.IntN(9)))...)
	}
	rows := pick(a.values, 0, 1, 1, 3, 10, 60)
	for range rows {
		reply = append(reply, encode(&pgproto3.DataRow{Values: a.fields()})...)
	}
	return request, slices.Concat(reply, complete(fmt.Sprint("SELECT ", rows)), ready)
}

// laterSizes returns the sizes of every other exchange. The values of the ones
// between them come from a seed of their own.
func laterSizes(t *testing.T, o Options, seed, earlierSeed uint64) (sizes []int) {
	shape := rand.New(rand.NewPCG(seed, 0))
	later := application{shape, rand.New(rand.NewPCG(seed, 1))}
	earlier := application{shape, rand.New(rand.NewPCG(seed, earlierSeed))}
	down := newLink(o)
	o.FromClient = true
	up := newLink(o)
	for range 150 {
		request, reply := earlier.exchange()
		up.send(t, request)
		down.send(t, reply)
		request, reply = later.exchange()
		sizes = append(sizes, up.send(t, request), down.send(t, reply))
	}
	return sizes
}

func TestNoValueCarriesOver(t *testing.T) {
	t.Parallel()
	for seed, o := range []Options{{Columns: true, Repeats: true}, {Repeats: true}, {Columns: true}} {
		want := laterSizes(t, o, uint64(seed), 2)
		for i, size := range laterSizes(t, o, uint64(seed), 3) {
			if size != want[i] {
				t.Fatalf("%+v: with other earlier values, message group %d takes %d bytes and not %d", o, i, size, want[i])
			}
		}
	}
}

// This shows that the test above can see a value carry over.
func TestValuesCarryOverUnderScopeAll(t *testing.T) {
	t.Parallel()
	o := Options{Columns: true, Repeats: true, ScopeAll: true}
	if slices.Equal(laterSizes(t, o, 1, 2), laterSizes(t, o, 1, 3)) {
		t.Error("the sizes are the same")
	}
}

func TestAHurriedSenderKeepsColumnsApart(t *testing.T) {
	size := func(rows int, x, y string) int {
		l := newLink(server)
		l.encoder.Effort.Hurry = true
		return l.send(t, bytes.Repeat(row(x, y), rows))
	}
	a, b := hex.EncodeToString(noise(1200)[:600]), hex.EncodeToString(noise(1200)[600:])
	for _, rows := range []int{1, 40} {
		if gain := size(rows, a, b) + size(rows, b, a) - size(rows, a, a) - size(rows, b, b); gain != 0 {
			t.Errorf("in %d rows, equal values change the size by %d bytes", rows, gain)
		}
	}
}
