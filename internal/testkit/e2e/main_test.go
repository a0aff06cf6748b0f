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
	{name: "default", compressesCopy: true},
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
	flag.Parse()
	if *everyMode {
		modes = append(modes, furtherModes...)
	}
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "pgpress-e2e")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	pgpress = filepath.Join(dir, "pgpress")
	if err := build(repository, pgpress); err != nil {
		return err
	}
	m.Run() // the test binary exits with its result
	return nil
}

// repository is the root of the checkout.
const repository = "../../.."

// build compiles the command in a source tree, as it is released.
func build(source, binary string) error {
	cmd := exec.Command("go", "build", "-C", source, "-buildvcs=false", "-o", binary, "./cmd/pgpress")
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	// It runs as the cluster's owner, who may not be us.
	return errors.Join(os.Chmod(filepath.Dir(binary), 0o755), os.Chmod(binary, 0o755))
}
