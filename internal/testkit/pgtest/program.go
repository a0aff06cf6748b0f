package pgtest

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
)

// ErrMissing reports that a program is not installed.
var ErrMissing = errors.New("program not installed")

// Find returns the path of a program such as psql, initdb or pgbouncer.
// PostgreSQL's own programs come from the installation that holds the server,
// since pg_dump and others refuse a server of a later version.
func Find(name string) (string, error) {
	candidates := []string{name, filepath.Join("/usr/sbin", name)}
	if dir := serverBinDir(); dir != "" {
		candidates = append([]string{filepath.Join(dir, name)}, candidates...)
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%w: %s; put it on PATH, or on Debian run: apt-get install %s",
		ErrMissing, name, debianPackage(name))
}

// serverBinDir is the directory of the initdb on PATH, or else of Debian's
// newest, which Debian keeps off PATH. It is empty if there is neither.
var serverBinDir = sync.OnceValue(func() string {
	if path, err := exec.LookPath("initdb"); err == nil {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Dir(target)
		}
	}
	return newestBinDir("/usr/lib/postgresql")
})

// newestBinDir returns the highest root/VERSION/bin that holds a server.
func newestBinDir(root string) string {
	servers, _ := filepath.Glob(filepath.Join(root, "*", "bin", "initdb"))
	newest, highest := "", 0.0
	for _, server := range servers {
		bin := filepath.Dir(server)
		version, err := strconv.ParseFloat(filepath.Base(filepath.Dir(bin)), 64)
		if err == nil && version > highest {
			newest, highest = bin, version
		}
	}
	return newest
}

func debianPackage(program string) string {
	if program == "pgbouncer" {
		return program
	}
	return "postgresql"
}
