//go:build slow && unix

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/command"
)

// A mode is a way to run the pair.
type mode struct {
	name           string
	connect, serve []string // flags
	compressesCopy bool     // COPY FROM is compressed too
	keepsFrames    bool     // between queries, so that each busy session needs an encoder
	mayGoPlain     bool     // by design, so that it promises only not to add bytes
}

var scopeAll = mode{name: "scope-all", connect: []string{"--scope=all"}, serve: []string{"-c", "pgpress.allow_scope_all=on"}, compressesCopy: true, keepsFrames: true}

var modes = []mode{
	{name: "default", compressesCopy: true},
	{name: "data", connect: []string{"--format=data"}, compressesCopy: true},
	{name: "messages", connect: []string{"--format=messages"}, keepsFrames: true},
	scopeAll,
}

var everyMode = flag.Bool("every-mode", false, "also run each extension on the standard format alone, gzip, --adaptive, and an exhausted budget")

var furtherModes = []mode{
	{name: "columns", connect: []string{"--format=data", "--columns"}, compressesCopy: true},
	{name: "data-scope-all", connect: []string{"--format=data", "--scope=all"}, serve: scopeAll.serve, compressesCopy: true, keepsFrames: true},
	{name: "adaptive", connect: []string{"--adaptive"}, compressesCopy: true, mayGoPlain: true},
	{name: "no-memory", connect: []string{"--max-memory=1"}, serve: []string{"--max-memory=1"}, compressesCopy: true},
	{name: "gzip", connect: []string{"-Z", "gzip"}, keepsFrames: true},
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
	defer func() { _ = os.RemoveAll(dir) }()
	pgpress = filepath.Join(dir, "pgpress")
	if err := command.Build(pgpress); err != nil {
		return err
	}
	m.Run() // the test binary exits with its result
	return nil
}
