//go:build slow && unix

package e2e

import (
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func TestLevelOfZstd(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	db.query(db.Addr(), `\copy orders TO orders.txt`, "CREATE TABLE uploaded (LIKE orders)")
	want := db.query(db.Addr(), allOrders)
	level := []string{"-Z", "zstd:9"}
	for _, m := range []mode{
		{name: "by default", connect: level, compressesCopy: true},
		{name: "without columns", connect: []string{"-Z", "zstd", "--compression-level", "6", "--columns=off"}, compressesCopy: true},
		{name: "with only CompressedMessages", connect: append(level, "--format=messages"), serve: []string{"-c", "protocol_compression=off"}},
	} {
		t.Log(m.name)
		p := startPair(db, m, route{})
		p.savesUpstream(0.4, func() { db.query(p.addr(), "TRUNCATE uploaded", `\copy uploaded FROM orders.txt`) })
		p.savesDownstream(0.4, func() { same(t, m.name, db.query(p.addr(), "SELECT * FROM uploaded ORDER BY id"), want) })
	}
}
