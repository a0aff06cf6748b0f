//go:build slow

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

const passphrase = "open sesame"

// An sshHost is a private sshd for the current user, and a configuration that
// calls it "db". That configuration asks for all that pgpress must override.
type sshHost struct {
	t       *testing.T
	dir     string
	sshd    *process
	network *relay // between ssh and sshd
	program string // the far end's pgpress, under a path that a shell would act on
}

func startSSHHost(t *testing.T) *sshHost {
	h := &sshHost{t: t, dir: t.TempDir(), network: newRelay(t)}
	h.program = h.path(`it's a $(touch injected) "pg\press"; !x`)
	pgtest.Check(t, os.Symlink(pgpress, h.program))
	keygen := pgtest.Program(t, "ssh-keygen")
	start(t, exec.Command(keygen, "-q", "-t", "ed25519", "-N", "", "-f", h.path("host"))).succeed()
	start(t, exec.Command(keygen, "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", h.path("user"))).succeed()
	h.write("askpass", fmt.Sprintf("#!/bin/sh\necho >>'%s'\necho '%s'\n", h.path("prompts"), passphrase))
	h.write("prompts", "")
	h.write("known_hosts", "db "+h.read("host.pub"))

	if os.Geteuid() == 0 {
		pgtest.Check(t, os.MkdirAll("/run/sshd", 0o755)) // Debian's service makes it, where there is one.
	}
	port, err := pgtest.FreePort()
	pgtest.Check(t, err)
	addr := net.JoinHostPort(pgtest.Host, strconv.Itoa(port))
	h.write("sshd_config", strings.Join([]string{
		"ListenAddress " + addr, "HostKey " + h.path("host"), "AuthorizedKeysFile " + h.path("user.pub"),
		"AuthenticationMethods publickey", "StrictModes no", "PidFile none", "DisableForwarding yes", "LogLevel DEBUG1",
		"SetEnv HOME=" + h.dir + " " + h.mark(),
		`ForceCommand printf 'A shell that talks.\nNo newline'; cd && eval "$SSH_ORIGINAL_COMMAND"`, "",
	}, "\n"))
	sshd := exec.Command(pgtest.Program(t, "sshd"), "-D", "-e", "-f", h.path("sshd_config"))
	sshd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	h.sshd = start(t, sshd)
	h.sshd.await(&h.sshd.stderr, "Server listening")
	h.network.pointAt(addr)

	_, relayPort, _ := strings.Cut(h.network.addr(), ":")
	h.write("config", strings.Join([]string{
		"HostName " + pgtest.Host, "Port " + relayPort, "HostKeyAlias db",
		"UserKnownHostsFile " + h.path("known_hosts"), "GlobalKnownHostsFile none",
		"IdentityFile " + h.path("user"), "IdentitiesOnly yes", "IdentityAgent none",
		"Compression yes", "RequestTTY force", "RemoteCommand tmux", "ControlMaster auto", "ControlPersist 60", "ControlPath " + h.path("master"),
		"SessionType none", "StdinNull yes", "ForkAfterAuthentication yes", "",
	}, "\n"))
	return h
}

func (h *sshHost) path(name string) string { return filepath.Join(h.dir, name) }

func (h *sshHost) write(name, text string) {
	pgtest.Check(h.t, os.WriteFile(h.path(name), []byte(text), 0o700))
}

func (h *sshHost) read(name string) string {
	text, err := os.ReadFile(h.path(name))
	pgtest.Check(h.t, err)
	return string(text)
}

// mark is in the environment of every process at either end.
func (h *sshHost) mark() string { return "SSH_TEST=" + h.dir }

// command prepares a subcommand of pgpress that goes through the host.
func (h *sshHost) command(subcommand string, args ...string) *exec.Cmd {
	flags := []string{subcommand, "--ssh", "db", "--ssh-config", h.path("config"), "--ssh-pgpress", h.program}
	cmd := exec.Command(pgpress, append(flags, args...)...)
	cmd.Dir = h.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + h.dir, "TMPDIR=" + h.dir, "LC_ALL=C", h.mark(),
		"SSH_ASKPASS=" + h.path("askpass"), "SSH_ASKPASS_REQUIRE=force",
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// run prepares one of PostgreSQL's programs, which logs in with a password.
func (h *sshHost) run(db *database, program string, args ...string) *exec.Cmd {
	flags := []string{"--upstream", url(db.Addr(), pgtest.Database), "--", pgtest.Program(h.t, program)}
	return h.command("run", append(flags, args...)...)
}

func (h *sshHost) prompts() int { return len(h.read("prompts")) }

// processes counts what is running at both ends.
func (h *sshHost) processes() int {
	files, err := filepath.Glob("/proc/[0-9]*/environ")
	pgtest.Check(h.t, err)
	count := 0
	for _, file := range files {
		environ, _ := os.ReadFile(file) // It may have ended, or be another user's.
		if slices.Contains(strings.Split(string(environ), "\x00"), h.mark()) {
			count++
		}
	}
	return count
}

func (h *sshHost) awaitNothingRunning() {
	h.t.Helper()
	eventually(h.t, "both ends to exit", func() bool { return h.processes() == 0 })
}

func currentUser(t *testing.T) string {
	account, err := user.Current()
	pgtest.Check(t, err)
	return account.Username
}
