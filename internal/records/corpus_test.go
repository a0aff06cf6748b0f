package records

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/klauspost/compress/zstd"

	"github.com/pgpress/pgpress/internal/wire"
)

var corpus = flag.String("corpus", "", "a folder of replies to SELECT *, as NAME.text.zst and NAME.binary.zst")

// A recordedTable is a reply to SELECT *.
type recordedTable struct {
	selectAll   string
	description []byte
	rows        [][]byte
}

// loadTables reads the replies in one format whose rows average under 1,000 bytes.
func loadTables(t testing.TB, format string) (tables []recordedTable) {
	if *corpus == "" {
		t.Skip("needs -corpus")
	}
	paths, _ := filepath.Glob(filepath.Join(*corpus, "*."+format+".zst"))
	for _, path := range paths {
		reply := readZstd(t, path)
		var table recordedTable
		for rest := reply; len(rest) > 0; {
			typ, body, after, _ := wire.Cut(rest)
			message := rest[:len(rest)-len(after)]
			rest = after
			switch typ {
			case wire.RowDescription:
				name, _, _ := strings.Cut(filepath.Base(path), ".")
				table.selectAll = selectAll(t, name, body)
				table.description = message
			case wire.DataRow:
				table.rows = append(table.rows, message)
			}
		}
		if len(reply) < 1000*len(table.rows) {
			tables = append(tables, table)
		}
	}
	if len(tables) == 0 {
		t.Fatalf("%s has no %s replies", *corpus, format)
	}
	return tables
}

func readZstd(t testing.TB, path string) []byte {
	compressed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	plain, err := zstd.DecodeTo(nil, compressed)
	if err != nil {
		t.Fatal(err)
	}
	return plain
}

// selectAll names every column, as an ORM does.
func selectAll(t testing.TB, table string, description []byte) string {
	var d pgproto3.RowDescription
	if err := d.Decode(description); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, field := range d.Fields {
		names = append(names, fmt.Sprintf("%q.%q", table, field.Name))
	}
	return fmt.Sprintf("SELECT %s FROM %q", strings.Join(names, ", "), table)
}

// trafficShare makes 300 queries for so many rows of random tables, and returns
// the bytes of both directions as a share of the plain ones.
func trafficShare(t testing.TB, tables []recordedTable, rows int, o Options) float64 {
	random := rand.New(rand.NewPCG(1, 2))
	down := newLink(o)
	o.FromClient = true
	up := newLink(o)
	var plain, sent int
	for range 300 {
		table := tables[random.IntN(len(tables))]
		offset := random.IntN(len(table.rows) - rows)
		request := query(fmt.Sprintf("%s LIMIT %d OFFSET %d", table.selectAll, rows, offset))
		reply := slices.Concat(table.description, bytes.Join(table.rows[offset:offset+rows], nil),
			complete(fmt.Sprint("SELECT ", rows)), ready)
		plain += len(request) + len(reply)
		sent += up.send(t, request) + down.send(t, reply)
	}
	return float64(sent) / float64(plain)
}

func TestApplicationTraffic(t *testing.T) {
	text := loadTables(t, "text")
	binary := loadTables(t, "binary")
	for _, c := range []struct {
		scopeAll bool
		rows     int
		most     float64
	}{
		{false, 1, 0.22}, {false, 10, 0.19}, {false, 100, 0.11},
		{true, 1, 0.13}, {true, 10, 0.15}, {true, 100, 0.10},
	} {
		o := Options{Columns: true, Repeats: true, ScopeAll: c.scopeAll}
		share := trafficShare(t, text, c.rows, o)
		t.Logf("scope all %-5v, %3d rows: %.3f in text, %.3f in binary", c.scopeAll, c.rows, share, trafficShare(t, binary, c.rows, o))
		if share > c.most {
			t.Errorf("that is above the target of %.2f", c.most)
		}
	}
}
