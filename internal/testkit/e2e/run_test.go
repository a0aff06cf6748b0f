//go:build slow && unix

package e2e

import (
	"fmt"
	"os/exec"
	"os/signal"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// runCommand puts pgpress run in the place of the pair's connect. The password
// is only in .pgpass, under the upstream's name.
func (db *database) runCommand(p *pair, args ...string) *exec.Cmd {
	db.run("sh", "-c", `umask 077; echo "$0" >.pgpass`, p.middle.addr()+":*:"+pgtest.User+":"+password)
	isForProxiesOnly := func(flag string) bool { return strings.HasPrefix(flag, "--max-memory=") }
	flags := slices.DeleteFunc(slices.Clone(p.mode.connect), isForProxiesOnly)
	cmd := db.command(pgpress, slices.Concat([]string{"run", "--upstream", p.middle.addr()}, flags, args)...)
	cmd.Env = append(cmd.Env, "PGUSER="+pgtest.User)
	return cmd
}

func TestRun(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		p := startPair(db, m, route{})
		psql := pgtest.Program(t, "psql")

		cmd := db.runCommand(p, "--", psql, "-XAt")
		cmd.Stdin = strings.NewReader(allOrders)
		run := start(t, cmd)
		rows := run.succeed()
		same(t, "orders", rows, db.query(db.Addr(), allOrders)+"\n")
		p.checkShare("downstream", p.middle.down.Load(), int64(len(rows)), 0.4)
		crossed := float64(p.middle.down.Load()+p.middle.up.Load()) / 1000
		said := run.await(&run.stderr, `^pgpress: saved [\d.]+ MB of [\d.]+ MB \([\d.]+%\); ([\d.]+) kB crossed the network\n$`)
		if kB, _ := strconv.ParseFloat(said[1], 64); kB < crossed-0.1 || kB > crossed+0.1 {
			t.Errorf("%s, but the relay saw %.3f kB", said[0], crossed)
		}

		traced := start(t, db.runCommand(p, "--trace", psql, "-Xc", "TABLE orders LIMIT 20"))
		traced.succeed()
		if len(regexp.MustCompile(`B\*.*DataRow`).FindAllString(traced.stderr.String(), -1)) != 20 {
			t.Error("the trace does not show 20 compressed rows")
		}
	})
}

// runOffline runs a command that never connects.
func runOffline(t *testing.T, args ...string) *exec.Cmd {
	return exec.Command(pgpress, append([]string{"run", "--upstream", newRelay(t).addr(), "--"}, args...)...)
}

func TestRunPassesOnTheStatus(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]int{"exit 0": 0, "exit 42": 42, "kill -KILL $$": 128 + 9} {
		p := start(t, runOffline(t, "sh", "-c", script))
		if got := p.status(); got != want || !strings.Contains(p.stderr.String(), "warning: nothing connected") {
			t.Errorf("%s: status %d, want %d and a warning", script, got, want)
		}
	}
	for program, want := range map[string]int{"pgpress-no-such-program": 127, "./no-such-program": 127, "./doc.go": 126} {
		if got := start(t, runOffline(t, program)).status(); got != want {
			t.Errorf("%s: status %d, want %d", program, got, want)
		}
	}
}

func TestRunPassesOnSignals(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1} {
		t.Run(sig.String(), func(t *testing.T) {
			if signal.Ignored(sig) {
				t.Skip("the tests were started with this signal ignored, and so is the command")
			}
			cmd := runOffline(t, "sh", "-c", fmt.Sprintf("trap 'exit 7' %d; echo ready; while sleep 0.02; do :; done", sig))
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from any terminal
			p := start(t, cmd)
			p.await(&p.stdout, "ready")
			p.signal(sig)
			if p.status() != 7 {
				t.Errorf("%s, want the trap's status", p.cmd.ProcessState)
			}
		})
	}
}
