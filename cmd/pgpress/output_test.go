//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

const (
	droppedFromStderr = `pgpress_dropped_lines_total{output="stderr"}`
	droppedFromFile   = `pgpress_dropped_lines_total{output="trace_file"}`
	floodRows         = 5000
)

var floodQuery = fmt.Sprintf("select repeat('x', 1000) from generate_series(1, %d)", floodRows)

// flood makes a trace of several megabytes.
func (d *daemon) flood() {
	d.t.Helper()
	conn := d.connect("sslmode=disable")
	pgtest.Check(d.t, conn.Exec(d.t.Context(), floodQuery).Close())
	pgtest.Check(d.t, conn.Close(d.t.Context()))
}

// stop does not read the log.
func (d *daemon) stop() {
	d.t.Helper()
	pgtest.Check(d.t, d.cmd.Process.Signal(syscall.SIGINT))
	pgtest.Check(d.t, d.cmd.Wait())
}

func testBrokenStderr(t *testing.T, db string) {
	serve := startDaemon(t, nil, "serve", "--upstream", db)
	conn := serve.connect("sslmode=disable")
	pgtest.Check(t, serve.stderr.Close())
	serve.flood()
	eventually(t, "the lost line is counted", func() bool { return serve.metric(droppedFromStderr) == 1 })
	serve.query(conn)
	serve.stop()
}

func testBlockedStderr(t *testing.T, db string) {
	serve := startDaemon(t, nil, "serve", "--upstream", db, "--trace")
	serve.flood()
	serve.query(serve.connect("sslmode=disable"))
	if serve.metric(droppedFromStderr) == 0 {
		t.Error("no line was counted as dropped")
	}
	serve.await("lines while stderr was blocked")
	serve.flood()
	serve.stop()
}

func testTraceToFIFO(t *testing.T, db string) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	pgtest.Check(t, unix.Mkfifo(fifo, 0o600))
	serve := startDaemon(t, nil, "serve", "--upstream", db, "--trace="+fifo)
	serve.flood()
	if serve.metric(droppedFromFile) == 0 {
		t.Error("no line was counted as dropped")
	}

	reader, err := os.Open(fifo)
	pgtest.Check(t, err)
	defer reader.Close()
	if first, err := bufio.NewReader(reader).ReadString('\n'); !strings.Contains(first, "StartupMessage") {
		t.Errorf("the trace begins with %q, %v", first, err)
	}
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	serve.await("lines while the trace file was blocked")

	pgtest.Check(t, reader.Close())
	serve.flood()
	serve.await("cannot write the trace")
	serve.stop()
}

func testTraceFileLosesNothing(t *testing.T, db string) {
	file := filepath.Join(t.TempDir(), "trace")
	serve := startDaemon(t, nil, "serve", "--upstream", db, "--trace="+file)
	serve.flood()
	serve.signal(syscall.SIGTERM, "draining")
	serve.awaitExit()
	trace, err := os.ReadFile(file)
	pgtest.Check(t, err)
	if rows := strings.Count(string(trace), "DataRow"); rows != floodRows || !strings.HasSuffix(string(trace), "Terminate\n") {
		t.Errorf("the trace has %d rows, and ends with %q", rows, trace[max(0, len(trace)-100):])
	}
}

// testRunWithoutStderr has a stderr that is broken, and then one that is blocked.
func testRunWithoutStderr(t *testing.T, db string) {
	for _, isBroken := range []bool{true, false} {
		reader, writer, err := os.Pipe()
		pgtest.Check(t, err)
		defer reader.Close()
		defer writer.Close()
		if isBroken {
			pgtest.Check(t, reader.Close())
		}
		cmd := command(t, "run", "--upstream", db, "--trace", "--", pgtest.Program(t, "psql"),
			"-XAtU", pgtest.User, "-c", floodQuery)
		cmd.Env = append(cmd.Env, "PGPASSWORD="+password)
		cmd.Stderr = writer
		if out, err := cmd.Output(); err != nil || strings.Count(string(out), "\n") != floodRows {
			t.Errorf("broken: %t; psql printed %d bytes, %v", isBroken, len(out), err)
		}
	}
}

func TestCommandOfRunStillGetsSIGPIPE(t *testing.T) {
	cmd := command(t, "run", "--upstream", "127.0.0.1:1", "--", "sh", "-c", "kill -PIPE $$")
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 128+int(syscall.SIGPIPE) {
		t.Errorf("run ended with %v", err)
	}
}

func TestOnAndOffAreNoNamesOfTraceFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PQTRACE", "inherited")
	out := newOutputs(io.Discard)
	for flag, want := range map[string]io.Writer{"off": nil, "OFF": nil, "no": nil, "0": nil, "on": out.stderr, "1": out.stderr} {
		if got, err := out.openTrace(flag); got != want || err != nil {
			t.Errorf("--trace=%s gives a %T and %v", flag, got, err)
		}
	}
}

func TestExistingTraceFileBecomesPrivate(t *testing.T) {
	file, fifo := filepath.Join(t.TempDir(), "trace"), filepath.Join(t.TempDir(), "fifo")
	pgtest.Check(t, os.WriteFile(file, nil, 0o600))
	pgtest.Check(t, unix.Mkfifo(fifo, 0o600))
	for _, path := range []string{file, fifo} {
		pgtest.Check(t, os.Chmod(path, 0o644))
		reader, err := os.OpenFile(path, os.O_RDWR, 0)
		pgtest.Check(t, err)
		defer reader.Close()
		pgtest.Check(t, (&traceFile{path: path}).open())
		if info, err := reader.Stat(); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the trace is %v, %v", info.Mode(), err)
		}
	}
	if os.Chown(file, os.Geteuid()+1, -1) != nil {
		return // Only root can give a file away.
	}
	if _, err := newOutputs(io.Discard).openTrace(file); err == nil || !strings.Contains(err.Error(), "another user") {
		t.Errorf("another user's file gives %v", err)
	}
}
