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

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// A daemon is a running pgpress serve or connect.
type daemon struct {
	t             *testing.T
	cmd           *exec.Cmd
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
	d := &daemon{t: t, cmd: cmd, lines: bufio.NewScanner(stderr)}
	listening := d.await("listening")
	d.addr, d.metrics = fmt.Sprint(listening["address"]), fmt.Sprint(listening["metrics"])
	return d
}

// await reads the log up to a message, and returns its fields.
func (d *daemon) await(message string) map[string]any {
	d.t.Helper()
	for d.lines.Scan() {
		d.log += d.lines.Text() + "\n"
		var entry map[string]any
		if json.Unmarshal(d.lines.Bytes(), &entry) == nil && entry["msg"] == message {
			return entry
		}
	}
	d.t.Fatalf("the log ended without %q:\n%s", message, d.log)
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

func (d *daemon) connect(options string) *pgconn.PgConn {
	d.t.Helper()
	conn, err := pgconn.Connect(d.t.Context(), "postgres://postgres:open-sesame@"+d.addr+"/postgres?"+options)
	pgtest.Check(d.t, err)
	d.t.Cleanup(func() { _ = conn.Conn().Close() })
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
	db := pgtest.Start(t, pgtest.Options{Password: "open-sesame"})
	for name, test := range map[string]func(*testing.T, string){
		"logs and drains": testLogAndDrain, "disconnects": testDisconnect, "reloads": testReload, "traces": testTrace,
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
	connect := startDaemon(t, nil, "connect", "--upstream", serve.addr, "-Z", "lz4")
	conn := connect.connect("sslmode=disable")
	if got := serve.get("/healthz") + serve.get("/metrics"); !strings.HasPrefix(got, "200\nok\n") || !strings.Contains(got, "pgpress_connections_open 1\n") {
		t.Errorf("the monitor says %s", got)
	}
	serve.signal(syscall.SIGTERM, "draining")
	connect.query(conn)
	pgtest.Check(t, conn.Close(t.Context()))
	line := serve.await("connection closed")
	if saved, _ := line["saved_percent"].(float64); saved < 50 || line["algorithm"] != "lz4" || line["database"] != "postgres" {
		t.Errorf("logged %v", line)
	}
	if serve.awaitExit(); strings.Contains(serve.log, "private") || strings.Contains(serve.log, "sesame") {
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
	written, err := os.ReadFile(file)
	pgtest.Check(t, err)
	for _, trace := range []string{serve.log, string(written)} {
		if !strings.Contains(trace, "B*\t") || !strings.Contains(trace, "select repeat") {
			t.Errorf("the trace lacks the query or its wrapped row:\n%.2000s", trace)
		}
	}
}
