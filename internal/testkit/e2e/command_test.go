//go:build slow && unix

package e2e

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func TestMistakesGiveOneClearLine(t *testing.T) {
	t.Parallel()
	taken := newRelay(t).addr() // nothing dials it
	upstream := "--upstream=" + taken
	for _, tc := range []struct {
		args []string
		want string
	}{
		{[]string{"serve", upstream, "--listen", taken}, "already in use"},
		{[]string{"connect", upstream, "--listen", taken}, "already in use"},
		{[]string{"serve", upstream, "--lisen", taken}, "--lisen"},
		{[]string{"serve", upstream, "--listen", taken, "-c", "pgpress.max_level=high"}, "pgpress.max_level"},
		{[]string{"connect", upstream, "--listen", taken, "-Z", "brotli"}, "brotli"},
		{[]string{"connect", upstream, "--listen", taken, "--format", "rows"}, "rows"},
		{[]string{"run", upstream}, "command"},
		{[]string{"run", upstream, "-Z", "brotli", "--", "true"}, "brotli"},
		{[]string{"run", upstream, "--", "pgpress-no-such-program"}, "pgpress-no-such-program"},
		{[]string{"measure", url(taken, pgtest.Database)}, "-c"},
		{[]string{"measure", url(taken, pgtest.Database) + "?sslmode=maybe", "-c", "SELECT 1"}, "sslmode"},
	} {
		p := start(t, exec.Command(pgpress, tc.args...))
		status := p.status()
		said := p.stderr.String()
		if status <= 0 || strings.Count(said, "\n") != 1 || !strings.Contains(said, tc.want) || strings.Contains(said, password) {
			t.Errorf("%q: status %d and %q, want one line about %q", tc.args, status, said, tc.want)
		}
	}
}

func TestPairRecovers(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		p := startPair(db, m, route{})
		for _, mishap := range []func(){
			p.middle.cut,
			func() { p.serve.restart(syscall.SIGKILL) },
			func() { p.connect.restart(syscall.SIGKILL) },
		} {
			s := db.startSession(p.addr())
			s.send("SELECT 'connected';")
			s.await(&s.stdout, "connected")
			mishap()
			s.send("SELECT 1;")
			s.await(&s.stderr, "connection to server was lost")
			db.checkOrders(p)
		}
		p.connect.stop()
		p.serve.stop()
	})
}
