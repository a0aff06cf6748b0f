//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/pgpress/pgpress/internal/testkit/command"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// A daemon is a program that listens on loopback until the section ends.
type daemon struct {
	addr string
	pid  int
}

func freeAddr() string { return net.JoinHostPort(pgtest.Host, strconv.Itoa(get(pgtest.FreePort()))) }

// start runs a command that has been told to listen on addr, and waits for that.
func (b *bench) start(addr string, cmd *exec.Cmd) daemon {
	var log bytes.Buffer
	cmd.Stderr = &log
	cmd.WaitDelay = time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(cmd.Start())
	stop := func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	b.later(stop)
	deadline := time.Now().Add(15 * time.Second)
	for {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			conn.Close()
			return daemon{addr: addr, pid: cmd.Process.Pid}
		}
		if time.Now().After(deadline) {
			stop()
			must(fmt.Errorf("%s does not listen: %w\n%s", cmd, err, &log))
		}
		b.sleep(10 * time.Millisecond)
	}
}

// peakResident returns the most bytes of memory that the daemon has occupied.
func (d daemon) peakResident() float64 {
	return kib * number(string(get(os.ReadFile(fmt.Sprintf("/proc/%d/status", d.pid)))), `VmHWM:\s*(\d+) kB`)
}

// output returns what a command prints, which must succeed.
func output(cmd *exec.Cmd) string {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		must(fmt.Errorf("%s: %w\n%s", cmd, err, &complaints))
	}
	return string(out)
}

// find returns the pattern's one group.
func find(text, pattern string) string {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		must(fmt.Errorf("no %s in:\n%s", pattern, text))
	}
	return match[1]
}

func number(text, pattern string) float64 { return get(strconv.ParseFloat(find(text, pattern), 64)) }

// program returns the path of pgpress, built from this source.
func (b *bench) program() string {
	if b.binary == "" {
		b.binary = filepath.Join(b.tempDir(), "pgpress")
		b.later(func() { b.binary = "" })
		must(command.Build(b.binary))
	}
	return b.binary
}

// pgpress starts one of the proxies.
func (b *bench) pgpress(role, upstream string, flags ...string) daemon {
	addr := freeAddr()
	cmd := exec.Command(b.program(), append([]string{role, "--listen", addr, "--upstream", upstream, "--log-level=warn"}, flags...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")} // no PGCOMPRESSION, and no GOGC
	return b.start(addr, cmd)
}

func (b *bench) serve(upstream string) daemon {
	return b.pgpress("serve", upstream, "--allow-trust", "-c", "pgpress.allow_scope_all=on")
}

// pairs returns, for each mode, an address that leads to upstream through
// connect, the link, and serve.
func (b *bench) pairs(l link, upstream string, in []mode) (addrs []string) {
	far := b.across(l, b.serve(upstream).addr)
	for _, m := range in {
		addrs = append(addrs, b.pgpress("connect", far, m.flags...).addr)
	}
	return addrs
}

func connString(addr string) string {
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", pgtest.User, addr, pgtest.Database)
}
