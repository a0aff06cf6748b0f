//go:build slow && unix

package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// patience only turns a hang into a failure. No test depends on speed.
const patience = 2 * time.Minute

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// An output can be read while a process writes it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// A process is a program that does not outlive its test.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
		cmd.Stderr = &p.stderr
		cmd.WaitDelay = 5 * time.Second
	}
	pgtest.Check(t, cmd.Start())
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ProcessState has the result
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it has usually ended
		<-p.exited
		if t.Failed() && p.stderr.String() != "" {
			const most = 4 << 10 // a soak logs thousands of lines
			said := p.stderr.String()
			t.Logf("%s:\n%s", cmd, said[max(0, len(said)-most):])
		}
	})
	return p
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) signal(sig os.Signal) {
	p.t.Helper()
	pgtest.Check(p.t, p.cmd.Process.Signal(sig))
}

// status waits for the exit status, which is -1 after a fatal signal.
func (p *process) status() int {
	p.t.Helper()
	eventually(p.t, p.cmd.String()+" to end", p.hasExited)
	return p.cmd.ProcessState.ExitCode()
}

// succeed waits for a clean exit, and returns the standard output.
func (p *process) succeed() string {
	p.t.Helper()
	if p.status() != 0 {
		p.t.Fatalf("%s: %s", p.cmd, p.cmd.ProcessState)
	}
	return p.stdout.String()
}

// stop asks for a clean exit.
func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	p.succeed()
}

// await returns the submatches of the pattern, once it is in one of p's outputs.
func (p *process) await(in *output, pattern string) (match []string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	eventually(p.t, pattern+" from "+p.cmd.String(), func() bool {
		exited := p.hasExited()
		match = re.FindStringSubmatch(in.String())
		return match != nil || exited
	})
	if match == nil {
		p.t.Fatalf("%s ended without printing %s", p.cmd, pattern)
	}
	return match
}
