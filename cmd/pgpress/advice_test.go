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
			if strings.Contains(fmt.Sprint(line["extensions"]), "scope_all") || !strings.Contains(fmt.Sprint(line["why_plain_upload"]), "--scope all") {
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

func testSettingsThatStopAtRun(t *testing.T, db string) {
	serve := startDaemon(t, nil, "serve", "--upstream", db)
	for options, want := range map[string]int{"-c work_mem=1MB": 0, "-c protocol_backend_compression=none": 1} {
		cmd := command(t, "run", "--upstream", serve.addr, "--", pgtest.Program(t, "psql"), "-XU", pgtest.User, "-c", `\connect`)
		cmd.Env = append(cmd.Env, "PGPASSWORD="+password, "PGOPTIONS="+options)
		if out, err := cmd.CombinedOutput(); err != nil || strings.Count(string(out), "do not reach the upstream") != want {
			t.Errorf("with %s: %v, and %q; want %d warnings", options, err, out, want)
		}
	}
}

func testAdviceOfRun(t *testing.T, db string) {
	serve := startDaemon(t, nil, "serve", "--upstream", db)
	for flag, want := range map[string]string{
		"--scope=rows":      "compressed only with --scope all",
		"--scope=all":       "warning: the upstream declined the extension scope_all",
		"--format=data":     "without repeats, queries go plain",
		"--format=messages": "--format data compresses COPY FROM",
	} {
		cmd := command(t, "run", "--upstream", serve.addr, flag, "--", pgtest.Program(t, "psql"), "-XU", pgtest.User)
		cmd.Env = append(cmd.Env, "PGPASSWORD="+password)
		cmd.Stdin = strings.NewReader(largeQuery)
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("run %s: %v, with %q; want %q", flag, err, out, want)
		}
	}
}
