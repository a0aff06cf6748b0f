//go:build slow && unix

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A mode is a way to run the pair.
type mode struct {
	name           string
	connect, serve []string // flags
	compressesCopy bool     // COPY FROM is compressed too
}

var modes = []mode{
	{name: "data", connect: []string{"--format=data"}, compressesCopy: true},
	{name: "messages", connect: []string{"--format=messages"}},
	{name: "extensions", connect: append([]string{"--columns"}, scopeAll.connect...), serve: scopeAll.serve, compressesCopy: true},
}

var everyMode = flag.Bool("every-mode", false, "also run each extension alone, and gzip")

var furtherModes = []mode{
	{name: "columns", connect: []string{"--columns"}, compressesCopy: true},
	scopeAll,
	{name: "gzip", connect: []string{"-Z", "gzip"}},
}

// costlyModes are those of the scenarios that take half a minute in each.
func costlyModes() []mode {
	if testing.Short() {
		return modes[:1]
	}
	return modes
}

func inEveryMode(t *testing.T, scenario func(*testing.T, mode)) { inModes(t, modes, scenario) }

func inModes(t *testing.T, modes []mode, scenario func(*testing.T, mode)) {
	for _, m := range modes {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			scenario(t, m)
		})
	}
}

// pgpress is the path of the binary under test.
var pgpress string

func TestMain(m *testing.M) {
	if flag.Parse(); *everyMode {
		modes = append(modes, furtherModes...)
	}
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "pgpress-e2e")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	pgpress = filepath.Join(dir, "pgpress")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", pgpress, "github.com/pgpress/pgpress/cmd/pgpress")
	build.Env = append(build.Environ(), "CGO_ENABLED=0") // as it is released
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	// It runs as the cluster's owner, who may not be us.
	if err := errors.Join(os.Chmod(dir, 0o755), os.Chmod(pgpress, 0o755)); err != nil {
		return err
	}
	m.Run() // the test binary exits with its result
	return nil
}
