//go:build linux

package main

import (
	"embed"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

const (
	clientQueries = 300
	ordersQuery   = "SELECT id, customer_id, status, total, created_at, email, note FROM orders WHERE id BETWEEN $1 AND $2 ORDER BY id"

	debianPython = "/usr/bin/python3" // the one that sees Debian's packages
	jdbcDriver   = "/usr/share/java/postgresql.jar"
)

// Each program takes a port as its argument, reads an idRange from each line of
// its input, and prints those orders.
//
//go:embed testdata/Orders.java testdata/orders_*.py
var clientPrograms embed.FS

// An application makes small queries on one connection, through a real driver.
type application struct {
	name     string
	packages []string                 // Debian's, if it needs more than PostgreSQL
	run      func(addr string) string // returns what the application read
}

func (b *bench) applications() []application {
	dir := b.tempDir()
	must(os.CopyFS(dir, clientPrograms))
	source := func(name string) string { return filepath.Join(dir, "testdata", name) }
	return []application{
		{name: "pgbench -S, simple", run: b.pgbenchSelects("simple")},
		{name: "pgbench -S, extended", run: b.pgbenchSelects("extended")},
		{name: "pgbench -S, prepared", run: b.pgbenchSelects("prepared")},
		// By default pgx names a statement by a hash, which is a value in every Bind.
		{name: "pgx", run: b.pgxOrders("")},
		{name: "pgx, short statement name", run: b.pgxOrders("orders_")},
		{
			name:     "JDBC",
			packages: []string{"default-jdk-headless", "libpostgresql-jdbc-java"},
			run:      b.programOrders("java", "-cp", jdbcDriver, source("Orders.java")),
		},
		{
			name:     "psycopg2",
			packages: []string{"python3-psycopg2"},
			run:      b.programOrders(debianPython, source("orders_psycopg2.py")),
		},
		{
			name:     "Django",
			packages: []string{"python3-django", "python3-psycopg2"},
			run:      b.programOrders(debianPython, source("orders_django.py")),
		},
	}
}

// clients counts the bytes between connect and serve, and those of a direct
// connection, for the whole of each application's session.
func (b *bench) clients(r *report) {
	b.execute("CREATE INDEX orders_id ON orders (id)")
	b.later(func() { b.execute("DROP INDEX orders_id") })

	db := b.database().Addr()
	m := new(meter)
	direct := b.listen(relayTo(db, m.pump))
	far := b.listen(relayTo(b.serve(db).addr, m.pump))
	var pairs []string
	for _, mode := range b.modes {
		pairs = append(pairs, b.pgpress("connect", far, mode.flags...).addr)
	}
	measure := func(a application, addr string) (results string, size int) {
		m.bytes.Store(0)
		results = a.run(addr)
		return results, int(m.bytes.Load())
	}

	caption := fmt.Sprintf("Bytes of both directions for a login and %d queries, and then shares of that:", clientQueries)
	out := r.table(caption, b.withModes("Client", "plain")...)
	r.summary = out
	skipped := r.table("Skipped:", "Client", "Needs Debian's")
	for _, a := range b.applications() {
		if slices.ContainsFunc(a.packages, isMissing) {
			skipped.add(a.name, strings.Join(a.packages, ", "))
			continue
		}
		want, plainSize := measure(a, direct)
		row := []string{a.name, commas(plainSize)}
		for i, mode := range b.modes {
			got, size := measure(a, pairs[i])
			if got == "" || got != want {
				must(fmt.Errorf("%s did not read the results of a direct connection in mode %s", a.name, mode.name))
			}
			row = append(row, threePlaces(ratio(size, plainSize)))
		}
		out.add(row...)
	}
}

func isMissing(debianPackage string) bool {
	status, err := exec.Command("dpkg-query", "-Wf", "${db:Status-Status}", debianPackage).Output()
	return err != nil || string(status) != "installed"
}

func (b *bench) execute(sql string) {
	output(get(b.database().Command("psql", "-Xq", "-c", sql, b.database().ConnString())))
}

// An idRange selects one to three orders.
type idRange struct{ first, last int }

func idRanges() []idRange {
	const orders = 100_000
	random := rand.New(rand.NewPCG(1, 2))
	ranges := make([]idRange, clientQueries)
	for i := range ranges {
		first := 1 + random.IntN(orders-2)
		ranges[i] = idRange{first: first, last: first + random.IntN(3)}
	}
	return ranges
}

// pgbenchSelects has only a count of transactions for a result, since pgbench prints no rows.
func (b *bench) pgbenchSelects(protocol string) func(addr string) string {
	return func(addr string) string {
		cmd := get(b.database().Command("pgbench", "--select-only", "--no-vacuum", "--random-seed=1",
			"--protocol="+protocol, fmt.Sprint("--transactions=", clientQueries), connString(addr)))
		return find(output(cmd), `actually processed: (\S+)`)
	}
}

// pgxOrders leaves the statement to pgx's cache if its name is empty.
func (b *bench) pgxOrders(statementName string) func(addr string) string {
	return func(addr string) string {
		conn := get(pgx.Connect(b.ctx, connString(addr)))
		defer conn.Close(b.ctx)
		statement := ordersQuery
		if statementName != "" {
			statement = get(conn.Prepare(b.ctx, statementName, ordersQuery)).Name
		}
		var printed strings.Builder
		for _, ids := range idRanges() {
			rows := get(conn.Query(b.ctx, statement, ids.first, ids.last))
			fmt.Fprintln(&printed, get(pgx.CollectRows(rows, pgx.RowToMap)))
		}
		return printed.String()
	}
}

// programOrders runs one of clientPrograms.
func (b *bench) programOrders(program string, args ...string) func(addr string) string {
	var input strings.Builder
	for _, ids := range idRanges() {
		fmt.Fprintln(&input, ids.first, ids.last)
	}
	return func(addr string) string {
		_, port, _ := strings.Cut(addr, ":")
		cmd := exec.CommandContext(b.ctx, program, slices.Concat(args, []string{port})...)
		cmd.Env = []string{} // no PG variable
		cmd.Stdin = strings.NewReader(input.String())
		return output(cmd)
	}
}
