package main

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// The tests run their own binary as the command, to see its signals and exit status.
const asCommand = "TEST_AS_PGPRESS"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// command inherits none of libpq's variables, and is killed if it hangs.
func command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, os.Args[0], args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PG") || strings.HasPrefix(v, "PQ") })
	cmd.Env = append(cmd.Env, asCommand+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func TestBadFlagsGiveOneLine(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	missing := filepath.Join(t.TempDir(), "missing", "file")
	addresses := " --listen 127.0.0.1:0 --upstream " + taken.Addr().String() + " "
	serve := "serve" + addresses
	connect := "connect" + addresses
	run := "run --upstream " + taken.Addr().String() + " "
	for line, want := range map[string]string{
		"serv":                             "Did you mean this? serve",
		"serve":                            "--upstream is required",
		serve + "--lisen 1":                "unknown flag: --lisen (see pgpress serve --help)",
		serve + "password=secret":          "takes only flags",
		serve + "--upstream u:secret@db:x": "invalid port",
		serve + "--listen 127.0.0.1:99999": `the port "99999"`,
		serve + "--listen " + taken.Addr().String():  "cannot use --listen",
		serve + "--metrics " + taken.Addr().String(): "cannot use --metrics",
		serve + "-c pgpress.max_level":               "expected name=value",
		serve + "-c pgpress.maxlevel=3":              "pgpress.maxlevel",
		serve + "-c pgpress.max_window=1TB":          "pgpress.max_window",
		serve + "--tls-cert a":                       "given together",
		connect + "--require-tls":                    "needs --tls-cert",
		serve + "--tls-key a --tls-cert " + missing:  "cannot load the certificate",
		serve + "--trace=" + missing:                 "cannot write the trace",
		serve + "--max-connections 0":                "--max-connections must be",
		serve + "--startup-timeout soon":             "expected a time",
		serve + "--startup-timeout 0":                "above 0",
		serve + "--dial-timeout -1":                  "expected a time",
		serve + "--stall-timeout never":              "expected a time",
		serve + "--tls-client-ca a":                  "needs --tls-cert",
		serve + "--allow 10.0.0.0/33":                `"10.0.0.0/33" is not an address`,
		serve + "--allow=":                           "expected an address",
		serve + "--proxy-protocol balancer":          `"balancer" is not an address`,
		serve + "--reuse-port --listen " + missing:   "cannot share a Unix socket",
		serve + "--log-level loud":                   "--log-level",
		serve + "--log-format xml":                   "--log-format",
		connect + "-Z brotli":                        "brotli",
		connect + "-Z lz4 --format data":             "CompressedMessages",
		serve + "--allow-trust=maybe":                `"maybe" is not on or off`,
		serve + "--max-connections many":             "expected a whole number",
		serve + "--drain-timeout 1e9d":               "expected a time",
		connect + "--columns off":                    "--NAME=off",
		run + "--columns off -- psql":                `"off" would be the command`,
		run + "--columns false psql":                 "equals sign",
		run + "--trace t.log -Z lz4 -- psql":         "--trace=FILE",
		connect + "--format xml":                     "use data or messages",
		connect + "--compression-level 99":           "99",
	} {
		cmd := command(t, strings.Fields(line)...)
		out, _ := cmd.CombinedOutput()
		got := string(out)
		if cmd.ProcessState.ExitCode() != 1 || !strings.HasPrefix(got, "pgpress: ") || strings.Count(got, "\n") != 1 ||
			!strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("pgpress %s: %v, with %q; want one line about %q", line, cmd.ProcessState, got, want)
		}
	}
}

func TestHelpNamesTheExtensions(t *testing.T) {
	for _, name := range []string{"", "serve", "connect", "run", "measure"} {
		out, err := command(t, strings.Fields(name+" --help")...).Output()
		for _, want := range []string{"--columns", "--scope", "gzip"} {
			if err != nil || !strings.Contains(string(out), want) {
				t.Errorf("pgpress %s --help: %v, with %q; want %q", name, err, out, want)
			}
		}
	}
}

func TestVersionAndHelp(t *testing.T) {
	for line, want := range map[string]string{
		"--version":      "pgpress " + thisBuild().String() + "\n",
		"--help":         "connect",
		"run --help":     "--trace[=FILE] ",
		"serve --help":   "pg_hba.conf",
		"connect --help": "-Z, --compression MODE",
	} {
		if out, err := command(t, strings.Fields(line)...).Output(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("pgpress %s: %v, with %q; want %q", line, err, out, want)
		}
	}
}
