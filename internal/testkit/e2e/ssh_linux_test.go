//go:build slow

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

const oneSleeper = "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"

func TestSSHCarriesPsqlAndCompressesOnce(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{TLS: true})
	host := startSSHHost(t)
	psql := pgtest.Program(t, "psql")
	run := start(t, host.command("run", "--upstream", db.ConnString(), "--", psql, "-XAt", "-c", allOrders))
	rows := run.succeed()
	same(t, "orders", rows, db.query(db.Addr(), allOrders)+"\n")
	run.await(&run.stderr, `pgpress: saved [\d.]+ MB .* crossed the network\n$`)
	if crossed := host.network.down.Load(); crossed > int64(len(rows))/4 {
		t.Errorf("%d bytes crossed for %d of rows", crossed, len(rows))
	}
	host.sshd.await(&host.sshd.stderr, `server->client .* compression: none`)
	host.awaitNothingRunning()
	if _, err := os.Stat(host.path("injected")); err == nil {
		t.Error("the remote shell ran a part of the path")
	}
}

func TestSSHAsksOnceForManyConnections(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	host := startSSHHost(t)
	db.query(db.Addr(), "CREATE TABLE a AS TABLE orders", "CREATE TABLE b AS TABLE orders", "CREATE DATABASE restored")
	start(t, host.run(db, "pg_dump", "-j4", "-Fd", "--no-sync", "-f", "dump")).succeed()
	if host.prompts() != 1 {
		t.Errorf("pg_dump -j4 asked for the passphrase %d times", host.prompts())
	}
	start(t, host.run(db, "pg_restore", "-j4", "--exit-on-error", "-d", "restored", "dump")).succeed()
	same(t, "the restored database", db.dump(db.Addr(), "restored"), db.dump(db.Addr(), pgtest.Database))

	// sshd would allow ten sessions.
	host.write("script", "SELECT 1")
	report := start(t, host.run(db, "pgbench", "-n", "-c15", "-t10", "-f", "script")).succeed()
	if !strings.Contains(report, "processed: 150/150") || host.prompts() != 3 {
		t.Errorf("%d prompts in three runs, and:\n%s", host.prompts(), report)
	}
	host.awaitNothingRunning()
}

func TestSSHLogsInAsTheSSHUser(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{HBA: []string{"local all postgres trust", "local all all peer", "host all all 127.0.0.1/32 scram-sha-256"}})
	host := startSSHHost(t)
	me := currentUser(t)
	db.query(db.Addr(), fmt.Sprintf("CREATE ROLE %q LOGIN", me), "CREATE ROLE somebody_else LOGIN")
	socket := fmt.Sprintf("host=%s port=%d dbname=postgres", db.Dir, db.Port)
	psqlAs := func(role string) *process {
		return start(t, host.command("run", "--upstream", socket, "--", pgtest.Program(t, "psql"), "-XAt", "-U", role, "-c", "SELECT user"))
	}
	same(t, "the user", psqlAs(me).succeed(), me+"\n")
	other := psqlAs("somebody_else")
	other.await(&other.stderr, "Peer authentication failed")
}

func TestSSHLeavesTheKeyboardToPsql(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	host := startSSHHost(t)
	prompted := func() *terminal {
		cmd := host.run(db, "psql", "-XAtn", "-Ppager=off")
		cmd.Env = append(cmd.Env, "SSH_ASKPASS_REQUIRE=never")
		term := startOnTerminal(t, cmd)
		term.shows("Enter passphrase")
		return term
	}
	term := prompted()
	term.press(passphrase + "\n")
	term.shows("postgres=#")
	term.press("SELECT pg_sleep(3600);\n")
	db.awaitTrue(db.Addr(), oneSleeper)
	term.press("\x03") // Ctrl-C
	term.shows("canceling statement due to user request")
	term.press("SELECT 'still' || ' here';\n\\q\n")
	term.shows("still here")
	term.succeed()
	if strings.Contains(term.stdout.String(), "lost") {
		t.Errorf("Ctrl-C ended ssh:\n%s", &term.stdout)
	}

	term = prompted()
	term.press("\x03")
	if status := term.status(); status != 1 {
		t.Errorf("status %d after Ctrl-C at the prompt", status)
	}
	host.awaitNothingRunning()
}

func TestSSHConnectOutlivesItsSSHAndLeavesNothing(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	host := startSSHHost(t)
	connect := start(t, host.command("connect", "--upstream", db.Addr(), "--listen=127.0.0.1:0"))
	addr := connect.await(&connect.stderr, `listening.*?(127\.0\.0\.1:\d+)\D`)[1]
	openSession := func() *session {
		s := db.startSession(addr)
		s.send("SELECT 'connected';")
		s.await(&s.stdout, "connected")
		return s
	}

	// A client that stops reading holds up no other, and its end reaches its backend.
	stalled := db.start("psql", "-X", url(addr, pgtest.Database), "-o", os.DevNull,
		"-c", "COPY (SELECT gen_random_uuid(), generate_series(1, 1000000000)) TO STDOUT")
	db.awaitTrue(db.Addr(), "SELECT count(*) = 1 FROM pg_stat_progress_copy")
	stalled.signal(syscall.SIGSTOP)
	same(t, "beside a stalled client", db.query(addr, allOrders), db.query(db.Addr(), allOrders))
	stalled.signal(syscall.SIGKILL)
	db.awaitNoClients()
	connect.await(&connect.stderr, `connection closed.*"upstream": "`+db.Addr())

	s := openSession()
	host.network.cut()
	db.awaitNoClients()
	eventually(t, "ssh to exit", func() bool { return host.processes() == 1 })
	s.send("SELECT 1;")
	s.await(&s.stderr, "connection to server was lost")

	connect.signal(syscall.SIGHUP)
	connect.await(&connect.stderr, "reloaded")
	openSession()
	if host.prompts() != 2 || host.processes() < 3 {
		t.Errorf("%d prompts and %d processes, want a second ssh and its far end", host.prompts(), host.processes())
	}
	connect.signal(syscall.SIGKILL)
	host.awaitNothingRunning()
	db.awaitNoClients()
}

func TestSSHReadinessCoversTheWholeRoute(t *testing.T) {
	t.Parallel()
	host := startSSHHost(t)
	upstream := newRelay(t)
	upstream.pointAt("")
	connect := start(t, host.command("connect", "--upstream", upstream.addr(), "--listen=127.0.0.1:0", "--metrics=127.0.0.1:0"))
	monitor := connect.await(&connect.stderr, `listening.*metrics.*?(127\.0\.0\.1:\d+)\D`)[1]
	becomes := func(status int, when string) {
		eventually(t, fmt.Sprint("/readyz to say ", status, " ", when), func() bool {
			response, err := http.Get("http://" + monitor + "/readyz")
			pgtest.Check(t, err)
			defer response.Body.Close()
			return response.StatusCode == status
		})
	}
	becomes(http.StatusOK, "at first")

	sshd := *host.network.target.Load()
	host.network.pointAt("")
	host.network.cut()
	becomes(http.StatusServiceUnavailable, "without sshd")
	host.network.pointAt(sshd)
	becomes(http.StatusOK, "when sshd is back")
	upstream.listener.Close()
	becomes(http.StatusServiceUnavailable, "without the upstream")
}

func TestSSHSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	host := startSSHHost(t)
	host.write("old", "#!/bin/sh\necho 'unknown command' >&2; exit 1\n")
	host.write("shell", "#!/bin/sh\nexec sh\n") // as a .bashrc may
	unused := newRelay(t).addr()
	psql := []string{"--", pgtest.Program(t, "psql"), "-X", "-c", ""}
	for _, tc := range []struct {
		flags []string
		want  string
	}{
		{[]string{"--ssh-pgpress", "./missing; touch injected"}, "was not found on db: copy a pgpress"},
		{[]string{"--ssh-pgpress", "~/host.pub"}, "cannot be executed on db"},
		{[]string{"--ssh-pgpress", "~/old"}, "did not answer as a pgpress"},
		{[]string{"--ssh-pgpress", "~/shell", "--dial-timeout", "500ms"}, "within 500ms: a startup file such as .bashrc"},
		{[]string{"--ssh", "pgpress-nobody@db"}, "ssh could not log in"},
		{[]string{"--ssh", "-oProxyCommand=touch injected"}, "expected [USER@]HOST"},
		{[]string{"--ssh", "`touch injected`"}, "expected [USER@]HOST"},
		{[]string{"--upstream", `host='/$(touch injected)\''`}, "dial unix /$(touch injected)'/.s.PGSQL.5432"},
		{[]string{"--upstream", "postgres://" + unused + "?sslmode=verify-full&sslrootcert=/missing"}, "on db: "},
	} {
		p := start(t, host.command("run", slices.Concat(tc.flags, psql)...))
		if p.status() == 0 || !strings.Contains(p.stderr.String(), tc.want) {
			t.Errorf("%q: %s and %q, want %q", tc.flags, p.cmd.ProcessState, &p.stderr, tc.want)
		}
	}
	if _, err := os.Stat(host.path("injected")); err == nil {
		t.Error("a shell ran a part of a flag")
	}
	host.awaitNothingRunning()
}
