//go:build slow

package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// A terminal has a process in its foreground, whose stdout shows the screen.
type terminal struct {
	*process
	keyboard io.Writer
}

func startOnTerminal(t *testing.T, cmd *exec.Cmd) *terminal {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	pgtest.Check(t, err)
	t.Cleanup(func() { master.Close() })
	pgtest.Check(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
	pgtest.Check(t, err)
	slave, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	pgtest.Check(t, err)
	t.Cleanup(func() { slave.Close() })

	cmd.Stdin = slave
	cmd.Stdout = slave
	cmd.Stderr = slave
	cmd.SysProcAttr.Setsid = true
	cmd.SysProcAttr.Setctty = true
	p := start(t, cmd)
	go func() { _, _ = io.Copy(&p.stdout, master) }() // it ends when the slave closes
	return &terminal{p, master}
}

func (term *terminal) press(keys string) {
	_, err := io.WriteString(term.keyboard, keys)
	pgtest.Check(term.t, err)
}

// shows differs from await in that the screen may lag behind the process's end.
func (term *terminal) shows(text string) {
	term.t.Helper()
	eventually(term.t, text+" on the screen", func() bool { return strings.Contains(term.stdout.String(), text) })
}

func TestRunLeavesTheTerminalToPsql(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	p := startPair(db, modes[0], route{})
	term := startOnTerminal(t, db.runCommand(p, "--", pgtest.Program(t, "psql"), "-XAtnW", "-Ppager=off"))
	term.shows("Password:")
	term.press(password + "\n")
	term.shows("postgres=#")

	term.press("SELECT pg_sleep(3600);\n")
	db.awaitTrue(db.Addr(), "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
	term.press("\x03") // Ctrl-C
	term.shows("canceling statement due to user request")
	term.press("SELECT 'still' || ' here';\n\\q\n")
	term.shows("still here")
	term.shows("pgpress: saved")
	term.succeed()
	if strings.Count(term.stdout.String(), "Cancel request sent") != 1 {
		t.Errorf("psql did not get Ctrl-C exactly once:\n%s", &term.stdout)
	}
}

func TestMeasureShowsProgressOnATerminal(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	const stalls = "SELECT *, pg_sleep(CASE id WHEN 10000 THEN 3600 END) FROM orders"
	term := startOnTerminal(t, db.command(pgpress, "measure", url(db.Addr(), pgtest.Database), "-c", stalls))
	term.shows(" rows, ")
	term.press("\x03")
	term.shows("pgpress: the query was cancelled")
	if status := term.status(); status != 1 {
		t.Errorf("status %d", status)
	}
}
