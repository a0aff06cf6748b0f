package ssh

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// greeting is the far end's first output. A change to the protocol must change it.
	greeting = "pgpress far end, protocol 1\n"
	// loggedIn is what ssh's LocalCommand prints, after the last prompt.
	loggedIn = "pgpress-has-logged-in"
	// maxLoginOutput bounds what a shell's startup files may print before the greeting.
	maxLoginOutput = 64 << 10
	// exitGrace is how long ssh has for each step of ending.
	exitGrace = 2 * time.Second
)

// The exit statuses that say why the far end did not start.
const (
	statusNotExecutable = 126
	statusNotFound      = 127
	statusSSHFailed     = 255
)

// A process is a running ssh whose far end has greeted.
type process struct {
	stdin io.Closer
	conn  net.Conn // its standard input and output
	// terminate asks ssh to exit, and kills it if it does not.
	terminate context.CancelFunc
	exited    chan struct{}
}

// startProcess waits however long the user takes over a prompt, until ctx ends.
// Then the far end has StartTimeout to greet.
func startProcess(ctx context.Context, o Options) (*process, error) {
	path, err := exec.LookPath("ssh")
	if err != nil {
		return nil, fmt.Errorf("--ssh needs OpenSSH's client: %w", err)
	}
	lifetime, terminate := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, terminate)()
	args := o.arguments()
	if exec.CommandContext(ctx, path, append(slices.Clone(sessionOptions), "-V")...).Run() == nil {
		args = slices.Concat(sessionOptions, args)
	}
	cmd := commandDeafToKeyboard(lifetime, path, args)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // A prompt then restores the terminal.
	cmd.WaitDelay = exitGrace
	cmd.Stderr = &lineWriter{report: o.Warn}
	stdout, stdoutWriter := io.Pipe()
	cmd.Stdout = stdoutWriter
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		terminate()
		return nil, fmt.Errorf("cannot start ssh: %w", err)
	}
	p := &process{stdin: stdin, terminate: terminate, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState has the result.
		close(p.exited)
		stdoutWriter.Close()
	}()

	output := bufio.NewReader(stdout)
	if err := o.awaitGreeting(output, stdoutWriter); err != nil {
		stdout.Close()
		p.stop()
		if errors.Is(err, io.EOF) {
			err = o.explain(cmd.ProcessState.ExitCode())
		}
		return nil, errors.Join(context.Cause(ctx), err)
	}
	p.conn = joinPipes(output, stdin, func() { stdout.Close() })
	return p, nil
}

// awaitGreeting returns io.EOF if the output ends, or runs on, without it.
func (o Options) awaitGreeting(output io.ByteReader, source *io.PipeWriter) error {
	timeout := time.AfterFunc(math.MaxInt64, func() {
		source.CloseWithError(fmt.Errorf("ssh logged in to %s, but pgpress did not start there within %s: "+
			"a startup file such as .bashrc may exec another shell or wait for input; if the host is only slow, raise --dial-timeout",
			o.Destination, o.StartTimeout))
	})
	defer timeout.Stop()
	var seen strings.Builder
	for !strings.HasSuffix(seen.String(), greeting) {
		if seen.Len() == maxLoginOutput {
			return io.EOF
		}
		b, err := output.ReadByte()
		if err != nil {
			return err
		}
		seen.WriteByte(b)
		if strings.HasSuffix(seen.String(), loggedIn) {
			timeout.Reset(o.StartTimeout)
		}
	}
	return nil
}

// explain turns the exit status of an ssh whose far end never greeted into advice.
func (o Options) explain(status int) error {
	install := "copy a pgpress that is built for that host there, as in `scp pgpress HOST:`, and give its path, as in --ssh-pgpress ./pgpress"
	switch status {
	case statusNotFound:
		return fmt.Errorf("%q was not found on %s: %s", o.Program, o.Destination, install)
	case statusNotExecutable:
		return fmt.Errorf("%q cannot be executed on %s: %s", o.Program, o.Destination, install)
	case statusSSHFailed, -1:
		return fmt.Errorf("ssh could not log in to %s", o.Destination)
	}
	return fmt.Errorf("%q on %s did not answer as a pgpress that has --ssh: %s", o.Program, o.Destination, install)
}

// stop ends the far end's input, on which it exits, and ssh after it.
func (p *process) stop() {
	defer p.terminate()
	defer time.AfterFunc(exitGrace, p.terminate).Stop()
	p.stdin.Close()
	<-p.exited
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// A lineWriter reports each line that is written to it.
type lineWriter struct {
	report  func(line string)
	partial string
}

func (w *lineWriter) Write(p []byte) (int, error) {
	text := w.partial + string(p)
	w.partial = ""
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		switch {
		case !strings.HasSuffix(line, "\n") && len(line) < maxLoginOutput:
			w.partial = line
		case trimmed != "":
			w.report("ssh: " + strings.TrimPrefix(trimmed, "ssh: "))
		}
	}
	return len(p), nil
}
