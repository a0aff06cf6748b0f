//go:build slow

package e2e

import (
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// benchThrough restarts the proxy twice while pgbench logs in for each
// transaction. pgbench fails on a refused login or a lost connection.
func (db *database) benchThrough(addr string, restart func()) {
	db.t.Helper()
	db.query(db.Addr(), "CREATE TABLE visits ()")
	db.writeFile("visit.sql", "BEGIN;\nINSERT INTO visits DEFAULT VALUES;\nCOMMIT;\n")
	bench := db.start("pgbench", "--connect", "--no-vacuum", "--file=visit.sql", "--client=4", "--jobs=4", "--time=600", url(addr, pgtest.Database))
	awaitVisits := func() {
		more := "SELECT count(*) > 8 + " + db.query(db.Addr(), "SELECT count(*) FROM visits") + " FROM visits"
		eventually(db.t, "more transactions", func() bool { return bench.hasExited() || db.query(db.Addr(), more) == "t" })
	}
	for range 2 {
		awaitVisits()
		restart()
	}
	awaitVisits()
	bench.signal(syscall.SIGALRM) // This is how --time ends a run.
	if report := bench.succeed(); !strings.Contains(report, "number of failed transactions: 0 ") {
		db.t.Error(report)
	}
}

func TestRestartWithReusePort(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	flags := []string{"--reuse-port", "--listen", freeAddr(t), "--metrics", freeAddr(t)}
	serve, addr := db.startServe(flags...)
	db.benchThrough(addr, func() {
		old := serve
		serve, _ = db.startServe(flags...)
		old.stop()
	})
}

func TestCancelReachesASessionOfTheOldProcess(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	flags := []string{"--reuse-port", "--listen", freeAddr(t), "--drain-timeout=10min"}
	old, addr := db.startServe(flags...)
	sleeper := db.start("psql", "-X", "-c", "SELECT pg_sleep(600)", url(addr, pgtest.Database))
	db.awaitSleeper()
	db.startServe(flags...)
	old.signal(syscall.SIGTERM)
	old.await(&old.stderr, "draining")
	sleeper.signal(os.Interrupt)
	sleeper.await(&sleeper.stderr, "canceling statement due to user request")
	old.succeed()
}

// The test holds the socket from one process to the next, as systemd does.
func TestRestartWithAnInheritedSocket(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	pgtest.Check(t, err)
	defer ln.Close()
	socket, err := ln.(*net.TCPListener).File()
	pgtest.Check(t, err)
	defer socket.Close()
	activate := func() *process {
		cmd := db.command("sh", "-c", `LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" serve`, pgpress)
		cmd.Env = append(cmd.Env, "PGPRESS_UPSTREAM="+db.Addr())
		cmd.ExtraFiles = []*os.File{socket}
		return start(t, cmd)
	}
	serve := activate()
	db.benchThrough(ln.Addr().String(), func() {
		serve.stop()
		serve = activate()
	})
}

func TestSystemdSocketActivate(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	first, second := freeAddr(t), freeAddr(t)
	serve := db.start("systemd-socket-activate", "--listen", first, "--listen", second, pgpress, "serve", "--upstream", db.Addr())
	serve.await(&serve.stderr, "Listening on "+second)
	for _, addr := range []string{first, second} {
		same(t, addr, db.query(addr, "SELECT count(*) FROM orders"), "20000")
	}
	serve.stop()
}

func TestDrainClosesAPoolBetweenTransactions(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	p := startPair(db, modes[0], route{serveFlags: []string{"--drain-timeout=6s"}})
	idle, busy := db.dial(p.addr()), db.dial(p.addr())
	exec := func(c client, sql string) {
		t.Helper()
		pgtest.Check(t, c.Exec(c.ctx, sql).Close())
	}
	awaitDismissal := func(c client) {
		t.Helper()
		if err := c.WaitForNotification(c.ctx); sqlstate(err) != "57P01" {
			t.Errorf("the connection ended with %v", err)
		}
	}
	exec(busy, "BEGIN; DELETE FROM orders WHERE id > 2")
	p.serve.signal(syscall.SIGTERM)
	p.serve.await(&p.serve.stderr, "draining")
	exec(idle, "SELECT 'the first half of the drain closes nothing'")
	exec(idle, "SELECT 'not even after a transaction'")

	awaitDismissal(idle)
	exec(busy, "DELETE FROM orders WHERE id = 2")
	exec(busy, "COMMIT")
	awaitDismissal(busy)
	p.serve.succeed()
	same(t, "what the transaction left", db.query(db.Addr(), "SELECT id FROM orders"), "1")
}
