//go:build slow

package columns

import (
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/testkit/workload"
	"github.com/pgpress/pgpress/internal/wire"
)

// targets are fractions of what the C server sends as CompressedData.
var targets = map[string]float64{"orders": 0.60, "orders_copy": 0.70, "accounts": 0.15, "uuids": 0.82, "events": 0.90}

var catalogs = []string{
	"pg_attribute", "pg_class", "pg_collation", "pg_database", "pg_depend", "pg_description", "pg_operator",
	"pg_proc", "pg_rewrite", "pg_settings", "pg_stats", "pg_type", "information_schema.column_privileges",
	"information_schema.columns", "information_schema.parameters", "information_schema.routines",
}

// recorder starts PostgreSQL with the workloads' tables.
func recorder(tb testing.TB) func(query string) []byte {
	cluster := pgtest.Start(tb, pgtest.Options{})
	pgtest.Check(tb, workload.Load(cluster))
	return func(query string) []byte {
		reply, err := workload.Record(tb.Context(), cluster, query)
		pgtest.Check(tb, err)
		return reply
	}
}

func TestBytesOfRealReplies(t *testing.T) {
	record := recorder(t)
	for _, w := range workload.All {
		reply := record(w.Query)
		rows := onlyRows(reply)
		wrappers := len(segments(rows, segmentSize)) + 1
		sent := checkSize(t, w.Name, rows, 1.02, segmentSizes...) + wrappers*wire.HeaderSize + len(reply) - len(rows)
		if target, ok := targets[w.Name]; ok {
			ratio := float64(sent) / float64(w.C.Data)
			if t.Logf("%s: %d bytes on the wire, %.3f of C's", w.Name, sent, ratio); ratio > target {
				t.Errorf("%s: the target is %.2f", w.Name, target)
			}
		}
	}
	for _, name := range catalogs {
		checkSize(t, name, onlyRows(record("SELECT * FROM "+name)), 1.02, segmentSizes...)
		checkSize(t, name+" by COPY", onlyRows(record("COPY (SELECT * FROM "+name+") TO STDOUT")), 1.02, segmentSizes...)
	}
	text := onlyRows(record("COPY orders TO STDOUT"))
	for name, rows := range map[string][]byte{
		"binary DataRow": onlyRows(record("BEGIN; DECLARE c BINARY CURSOR FOR TABLE orders; FETCH ALL c; END")),
		"binary COPY":    onlyRows(record("COPY orders TO STDOUT (FORMAT binary)")),
		"CSV":            onlyRows(record("COPY orders TO STDOUT (FORMAT csv)")),
		"8 KiB chunks":   rechunk(text, 8<<10),
		"64 KiB chunks":  rechunk(text, 64<<10),
		"one chunk":      rechunk(text, len(text)),
	} {
		checkSize(t, "orders, "+name, rows, 0.60, 8<<10, segmentSize)
	}
}

func BenchmarkWorkloads(b *testing.B) {
	record := recorder(b)
	for _, w := range workload.All {
		b.Run(w.Name, func(b *testing.B) { benchmark(b, onlyRows(record(w.Query))) })
	}
}
