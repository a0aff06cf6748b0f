//go:build slow

package rows

import (
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/testkit/workload"
	"github.com/pgpress/pgpress/internal/wire"
)

// limits are shares of the standard format's bytes.
var limits = map[string]float64{"accounts": 0.04, "uuids": 0.83, "orders": 0.39, "orders_copy": 0.44, "events": 0.40, "repeated": 0.15}

var catalogs = []string{
	"pg_attribute", "pg_class", "pg_collation", "pg_depend", "pg_description", "pg_operator", "pg_proc", "pg_rewrite",
	"pg_settings", "pg_stats", "pg_type", "information_schema.columns", "information_schema.routines",
}

// A reply is rows as they are cut for columns and for the standard format.
type reply struct {
	name              string
	columns, standard []wire.Segment
}

func newReply(name string, rows []byte) reply {
	return reply{name, segments(rows, asSent), segments(rows, every(64<<10))}
}

func TestRealReplies(t *testing.T) {
	cluster := pgtest.Start(t, pgtest.Options{})
	pgtest.Check(t, workload.Load(cluster))
	record := func(query string) []byte {
		reply, err := workload.Record(t.Context(), cluster, query)
		pgtest.Check(t, err)
		return onlyRows(reply)
	}
	check := func(r reply, limit float64) {
		share := float64(roundTrip(t, r.columns)) / float64(wireSize(standard(t, r.standard)))
		t.Logf("%-40s %.3f", r.name, share)
		if share > limit {
			t.Errorf("%s takes %.3f of the standard format's bytes, above the limit of %.2f", r.name, share, limit)
		}
	}
	for _, w := range workload.All {
		limit, ok := limits[w.Name]
		if !ok {
			limit = 1.02
		}
		check(newReply(w.Name, record(w.Query)), limit)
	}
	for _, name := range catalogs {
		check(newReply(name, record("SELECT * FROM "+name)), 1)
		check(newReply(name+" as CSV", record("COPY (SELECT * FROM "+name+") TO STDOUT (FORMAT csv)")), 1)
		check(newReply(name+" in binary", record("COPY (SELECT to_jsonb(t), 1.5 FROM "+name+" t) TO STDOUT (FORMAT binary)")), 1)
	}
	check(newReply("orders in binary", record("BEGIN; DECLARE c BINARY CURSOR FOR TABLE orders; FETCH ALL c; END")), 0.40)
	for _, options := range []string{"FORMAT text", "FORMAT csv, HEADER", "FORMAT csv, FORCE_QUOTE *", "FORMAT binary"} {
		rows := record("COPY orders TO STDOUT (" + options + ")")
		check(newReply("orders, "+options, rows), 0.45)
		pieces := segments(copyData(bodies(rows), 8<<10), every(wire.HeaderSize+8<<10))
		check(reply{"orders in pieces, " + options, pieces, pieces}, 0.49)
	}
}
