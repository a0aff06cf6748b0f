//go:build unix

package ssh

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestPathIsOneWordToAShell(t *testing.T) {
	for _, path := range []string{"pgpress", "/a b/c", "it's", `$(id) "x" \'; ! * ~`, "`id`", "-x", "a=b", "~other/x", "~/$HOME '"} {
		cmd := exec.Command("/bin/sh", "-c", `printf '<%s>' `+quotePath(path))
		cmd.Env = []string{"HOME=/home/alice"}
		want := "<" + strings.Replace(path, "~/", "/home/alice/", 1) + ">"
		if got, err := cmd.Output(); err != nil || string(got) != want {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
}

func TestDestinations(t *testing.T) {
	const refused = ""
	for given, want := range map[string]string{
		"db":                  "db",
		"a.b@corp.com@db-1":   "a.b@corp.com@db-1",
		"alice@db:2222":       "alice@db 2222",
		"ssh://alice@db:2222": "ssh://alice@db:2222",
		"fe80::1":             "fe80::1",
		"[::1]:2222":          "::1 2222",
		"alice@[::1]":         "alice@::1",
		"[-v]":                "[-v]",
		"-v":                  refused,
		"db; id":              refused,
		"$(id)@db":            refused,
		"db\n":                refused,
	} {
		options := Options{Destination: given, Program: "pgpress"}
		got := refused
		if options.validate() == nil {
			args := options.arguments()
			got = args[len(args)-2]
			if i := slices.Index(args, "-p"); i >= 0 {
				got += " " + args[i+1]
			}
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", given, got, want)
		}
	}
}
