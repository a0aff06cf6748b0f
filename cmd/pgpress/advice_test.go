//go:build unix

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

var largeQuery = "select length('" + strings.Repeat("an upload ", 20_000) + "')"

func testDeclinedScope(t *testing.T, db string) {
	serve := startDaemon(t, nil, "serve", "--upstream", db)
	connect := startDaemon(t, nil, "connect", "--upstream", serve.addr, "--scope=all")
	for range 2 {
		conn := connect.connect("sslmode=disable")
		pgtest.Check(t, conn.Exec(t.Context(), largeQuery).Close())
		pgtest.Check(t, conn.Close(t.Context()))
		for _, d := range []*daemon{serve, connect} {
			line := d.await("connection closed")
			if strings.Contains(fmt.Sprint(line["extensions"]), "scope_all") {
				t.Errorf("logged %v", line)
			}
		}
	}
	connect.signal(syscall.SIGTERM, "stopped")
	if warnings := strings.Count(connect.log, "declined the extension scope_all"); warnings != 1 {
		t.Errorf("the log has %d warnings:\n%s", warnings, connect.log)
	}
}

func testGrantedScope(t *testing.T, db string) {
	serve := startDaemon(t, nil, "serve", "--upstream", db, "-c", "pgpress.allow_scope_all=on")
	connect := startDaemon(t, nil, "connect", "--upstream", serve.addr, "--scope=all")
	conn := connect.connect("sslmode=disable")
	pgtest.Check(t, conn.Exec(t.Context(), largeQuery).Close())
	pgtest.Check(t, conn.Close(t.Context()))
	for _, d := range []*daemon{serve, connect} {
		line := d.await("connection closed")
		if !strings.Contains(fmt.Sprint(line["extensions"]), "scope_all") || strings.Contains(d.log, "why_plain") || strings.Contains(d.log, "declined") {
			t.Errorf("logged %s", d.log)
		}
		if logins := d.metric(`pgpress_extension_logins_total{extension="scope_all"}`); logins != 1 {
			t.Errorf("the metrics count %v logins with the extension", logins)
		}
	}
}

func testClientSettings(t *testing.T, db string) {
	serve := startDaemon(t, nil, "serve", "--upstream", db)
	for options, want := range map[string]string{
		"-c work_mem=1MB":                                   "zstd",
		"-c protocol_backend_compression=none":              "<nil>",
		"-c protocol_backend_compression=lz4":               "lz4",
		"-c protocol_backend_compression_threshold=1000000": "none",
	} {
		cmd := command(t, "run", "--upstream", serve.addr, "--", pgtest.Program(t, "psql"), "-XU", pgtest.User, "-c", "table pg_type")
		cmd.Env = append(cmd.Env, "PGPASSWORD="+password, "PGOPTIONS="+options)
		out, err := cmd.CombinedOutput()
		if line := serve.await("connection closed"); err != nil || want != "none" && fmt.Sprint(line["algorithm"]) != want ||
			want == "none" && line["saved_percent"].(float64) > 0 {
			t.Errorf("with %s: %v, %.200q; logged %v, want the algorithm %s", options, err, out, line, want)
		}
	}
}

func testAdviceOfRun(t *testing.T, db string) {
	serve := startDaemon(t, nil, "serve", "--upstream", db)
	cmd := command(t, "run", "--upstream", serve.addr, "--scope=all", "--", pgtest.Program(t, "psql"), "-XU", pgtest.User, "-c", "")
	cmd.Env = append(cmd.Env, "PGPASSWORD="+password)
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "warning: the upstream declined the extension scope_all") {
		t.Errorf("%v, with %q", err, out)
	}
}
