//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

const password = "open-sesame"

// eventually only turns a hang into a failure.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

// A daemon is a running pgpress serve or connect.
type daemon struct {
	t             *testing.T
	cmd           *exec.Cmd
	stderr        io.Closer
	lines         *bufio.Scanner
	log           string
	addr, metrics string
}

func startDaemon(t *testing.T, env []string, args ...string) *daemon {
	cmd := command(t, append(args, "--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0", "--log-format", "json")...)
	cmd.Env = append(cmd.Env, env...)
	stderr, err := cmd.StderrPipe()
	pgtest.Check(t, err)
	pgtest.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
	d := &daemon{t: t, cmd: cmd, stderr: stderr, lines: bufio.NewScanner(stderr)}
	listening := d.await("listening")
	d.addr = fmt.Sprint(listening["address"])
	d.metrics = fmt.Sprint(listening["metrics"])
	return d
}

// await reads the log up to a message that contains the text, and returns its fields.
func (d *daemon) await(text string) map[string]any {
	d.t.Helper()
	for d.lines.Scan() {
		d.log += d.lines.Text() + "\n"
		var entry map[string]any
		if json.Unmarshal(d.lines.Bytes(), &entry) == nil && strings.Contains(fmt.Sprint(entry["msg"]), text) {
			return entry
		}
	}
	d.t.Fatalf("the log ended without %q:\n%s", text, d.log)
	return nil
}

func (d *daemon) signal(s os.Signal, logged string) {
	d.t.Helper()
	pgtest.Check(d.t, d.cmd.Process.Signal(s))
	d.await(logged)
}

func (d *daemon) awaitExit() {
	d.t.Helper()
	d.await("stopped")
	pgtest.Check(d.t, d.cmd.Wait())
}

func (d *daemon) get(path string) string {
	d.t.Helper()
	response, err := http.Get("http://" + d.metrics + path)
	pgtest.Check(d.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	pgtest.Check(d.t, err)
	return fmt.Sprintln(response.StatusCode) + string(body)
}

// metric returns the value of a name with its labels.
func (d *daemon) metric(name string) float64 {
	d.t.Helper()
	_, rest, _ := strings.Cut(d.get("/metrics"), "\n"+name+" ")
	var value float64
	if _, err := fmt.Sscan(rest, &value); err != nil {
		d.t.Fatalf("the metrics lack %s: %v", name, err)
	}
	return value
}

func (d *daemon) tryConnect(options string) (*pgconn.PgConn, error) {
	conn, err := pgconn.Connect(d.t.Context(), "postgres://postgres:"+password+"@"+d.addr+"/postgres?"+options)
	if err == nil {
		d.t.Cleanup(func() { _ = conn.Conn().Close() })
	}
	return conn, err
}

func (d *daemon) connect(options string) *pgconn.PgConn {
	d.t.Helper()
	conn, err := d.tryConnect(options)
	pgtest.Check(d.t, err)
	return conn
}

func (d *daemon) query(conn *pgconn.PgConn) {
	d.t.Helper()
	results, err := conn.Exec(d.t.Context(), "select repeat('private', 1000)").ReadAll()
	if err != nil || string(results[0].Rows[0][0]) != strings.Repeat("private", 1000) {
		d.t.Fatalf("the query gave %v, %v", results, err)
	}
}

func TestService(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t, pgtest.Options{Password: password})
	for name, test := range map[string]func(*testing.T, string){
		"logs and drains":               testLogAndDrain,
		"disconnects":                   testDisconnect,
		"reloads":                       testReload,
		"traces":                        testTrace,
		"outlasts a broken stderr":      testBrokenStderr,
		"outlasts a blocked stderr":     testBlockedStderr,
		"traces to a FIFO":              testTraceToFIFO,
		"loses nothing of a trace file": testTraceFileLosesNothing,
		"runs a command without stderr": testRunWithoutStderr,
		"warns of a declined scope":     testDeclinedScope,
		"reports a granted scope":       testGrantedScope,
		"advises after a command":       testAdviceOfRun,
		"settings that stop at run":     testClientSettings,
	} {
		t.Run(name, func(t *testing.T) { test(t, db.Addr()) })
	}
	t.Run("refuses a loop", func(t *testing.T) {
		port, err := pgtest.FreePort()
		pgtest.Check(t, err)
		out, err := command(t, "serve", "--listen", fmt.Sprint(port), "--upstream", fmt.Sprint(port)).CombinedOutput()
		if err == nil || !strings.Contains(string(out), "connect to itself") {
			t.Errorf("%v, with %q", err, out)
		}
	})
}

func testLogAndDrain(t *testing.T, db string) {
	serve := startDaemon(t, nil, "serve", "--upstream", db, "-c", "protocol_backend_compression_threshold=1kB")
	connect := startDaemon(t, nil, "connect", "--upstream", serve.addr+"?sslmode=disable", "-Z", "lz4")
	conn := connect.connect("sslmode=disable")
	if got := serve.get("/healthz") + serve.get("/metrics"); !strings.HasPrefix(got, "200\nok\n") || !strings.Contains(got, "pgpress_connections_open 1\n") ||
		!strings.Contains(got, `pgpress_build_info{commit="`+thisBuild().commit) {
		t.Errorf("the monitor says %s", got)
	}
	serve.signal(syscall.SIGTERM, "draining")
	connect.query(conn)
	pgtest.Check(t, conn.Close(t.Context()))
	line := serve.await("connection closed")
	if saved, _ := line["saved_percent"].(float64); saved < 50 || line["algorithm"] != "lz4" || line["database"] != "postgres" {
		t.Errorf("logged %v", line)
	}
	serve.awaitExit()
	if strings.Contains(serve.log, "private") || strings.Contains(serve.log, "sesame") {
		t.Errorf("the log holds a query or a password:\n%s", serve.log)
	}
}

func testDisconnect(t *testing.T, db string) {
	for timeout, signals := range map[string][]os.Signal{
		"10ms": {syscall.SIGTERM}, "1h": {syscall.SIGINT}, "2h": {syscall.SIGTERM, syscall.SIGTERM},
	} {
		serve := startDaemon(t, nil, "serve", "--upstream", db, "--drain-timeout", timeout)
		conn := serve.connect("sslmode=disable")
		serve.signal(signals[0], "draining")
		for _, s := range signals[1:] {
			pgtest.Check(t, serve.cmd.Process.Signal(s))
		}
		var fatal *pgconn.PgError
		if err := conn.WaitForNotification(t.Context()); !errors.As(err, &fatal) || fatal.Code != "57P01" {
			t.Errorf("after %v the client got %v", signals, err)
		}
		serve.awaitExit()
	}
}

func testReload(t *testing.T, db string) {
	cert := pgtest.SelfSigned(t)
	serve := startDaemon(t, nil, "serve", "--upstream", db, "--tls-cert", cert.CertFile, "--tls-key", cert.KeyFile, "--require-tls")
	verified := "sslmode=verify-full&sslrootcert=" + cert.CertFile
	before := serve.connect(verified)
	_, err := pgtest.NewCertificate(filepath.Dir(cert.CertFile))
	pgtest.Check(t, err)
	serve.signal(syscall.SIGHUP, "reloaded the certificates")
	serve.query(serve.connect(verified))
	serve.query(before)
}

func testTrace(t *testing.T, db string) {
	file := filepath.Join(t.TempDir(), "trace")
	serve := startDaemon(t, nil, "serve", "--upstream", db, "--trace")
	connect := startDaemon(t, []string{"PQTRACE=" + file}, "connect", "--upstream", serve.addr)
	conn := connect.connect("sslmode=disable")
	connect.query(conn)
	pgtest.Check(t, conn.Close(t.Context()))
	serve.await("connection closed")
	connect.stop()
	written, err := os.ReadFile(file)
	pgtest.Check(t, err)
	for _, trace := range []string{serve.log, string(written)} {
		if !strings.Contains(trace, "B*\t") || !strings.Contains(trace, "select repeat") {
			t.Errorf("the trace lacks the query or its wrapped row:\n%.2000s", trace)
		}
	}
}
