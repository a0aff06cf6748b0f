//go:build slow && unix

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

type workloadReport struct {
	Connections int
	Results     []struct {
		Flags    string
		ToClient int64 `json:"to_client_bytes"`
		ToServer int64 `json:"to_server_bytes"`
	}
}

func parseWorkloadReport(t *testing.T, text string) (report workloadReport) {
	t.Helper()
	pgtest.Check(t, json.Unmarshal([]byte(text), &report))
	if len(report.Results) != 5 {
		t.Fatalf("want plain and four choices in %s", text)
	}
	return report
}

// It is not parallel: a server that is starved of CPU pauses, and each pause
// makes a real pair flush.
func TestMeasurePredictsWhatThePairSends(t *testing.T) {
	db := startDatabase(t, pgtest.Options{TLS: true})
	db.query(db.Addr(), "ALTER TABLE orders ADD PRIMARY KEY (id)", "CREATE UNLOGGED TABLE copied (LIKE orders)", `\copy orders TO orders.tsv`)
	var lookups strings.Builder
	for i := range 500 {
		fmt.Fprintf(&lookups, "SELECT * FROM orders WHERE id = %d;\n", 1+i*7919%20000)
	}
	psql := pgtest.Program(t, "psql")
	direct := newRelay(t)
	direct.pointAt(db.Addr())
	pairs := map[string]*pair{"-Z off": {front: direct, middle: direct}}
	for _, workload := range []struct{ name, script string }{
		{"lookups", lookups.String()},
		{"result", "TABLE orders"},
		{"upload", `\copy copied FROM orders.tsv`},
	} {
		pgtest.Check(t, os.WriteFile(filepath.Join(db.Dir, workload.name), []byte(workload.script), 0o644))
		args := []string{"-XAtq", "-vON_ERROR_STOP=1", "-f", workload.name}
		measure := append([]string{"measure", url(db.Addr(), pgtest.Database), "--json", "--", psql}, args...)
		for _, predicted := range parseWorkloadReport(t, db.run(pgpress, measure...)).Results {
			p := pairs[predicted.Flags]
			if p == nil {
				p = startPair(db, mode{connect: strings.Fields(predicted.Flags), serve: scopeAll.serve}, route{middleQuery: "sslmode=prefer", connectFlags: []string{"--allow-trust"}})
				pairs[predicted.Flags] = p
			}
			db.run(psql, append(args, url(p.addr(), pgtest.Database))...)
			db.awaitNoClients()
			what := fmt.Sprintf("%s with %q", workload.name, predicted.Flags)
			checkPrediction(t, what+" to the client", predicted.ToClient, p.middle.down.Swap(0))
			checkPrediction(t, what+" to the server", predicted.ToServer, p.middle.up.Swap(0))
		}
	}
}

func checkPrediction(t *testing.T, what string, predicted, sent int64) {
	t.Helper()
	off := float64(predicted-sent) / float64(sent)
	t.Logf("%s: predicted %d, sent %d, off by %+.1f%%", what, predicted, sent, 100*off)
	if math.Abs(off) > 0.05 {
		t.Errorf("%s: the prediction is off by more than 5%%", what)
	}
}

func TestMeasureKeepsACommandsOutputAndStatus(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{TLS: true})
	cmd := db.command(pgpress, "measure", url(db.Addr(), pgtest.Database), "--",
		pgtest.Program(t, "psql"), "-XAt", "-vON_ERROR_STOP=1", "-c", allOrders, "-c", "SELECT 1/0")
	cmd.Env = append(cmd.Env, "PGPRESS_LISTEN=127.0.0.1:0") // meant for a proxy
	measure := start(t, cmd)
	if status := measure.status(); status != 1 {
		t.Errorf("status %d, want psql's", status)
	}
	same(t, "orders", measure.stdout.String(), db.query(db.Addr(), allOrders)+"\n")
	measure.await(&measure.stderr, `(?s)decompress\n +default .*\nUse [^\n]+\n$`)
}

func TestMeasureListensUntilInterrupted(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	direct := newRelay(t)
	direct.pointAt(db.Addr())
	measure := db.start(pgpress, "measure", "postgres://"+direct.addr()+"?sslmode=disable", "--listen", "127.0.0.1:0", "--json")
	addr := measure.await(&measure.stderr, `listening on (\S+);`)[1]
	db.run("pgbench", "-iq", "-Idtgp", url(addr, pgtest.Database))
	db.run("pgbench", "-n", "-c3", "-t20", "-Mprepared", url(addr, pgtest.Database))
	open := db.startSession(addr)
	open.send("SELECT 'connected';")
	open.await(&open.stdout, "connected")
	measure.signal(os.Interrupt)

	report := parseWorkloadReport(t, measure.succeed())
	plain := report.Results[0]
	if report.Connections != 6 || plain.ToClient != direct.down.Load() || plain.ToServer != direct.up.Load() {
		t.Errorf("got %+v, but six connections received %d bytes and sent %d", report, direct.down.Load(), direct.up.Load())
	}
}
