package pgtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

// ErrMissing reports that a program is not installed.
var ErrMissing = errors.New("program not installed")

// binDirVariable names the environment variable that chooses a PostgreSQL.
const binDirVariable = "PGPRESS_TEST_BINDIR"

// Find returns the path of a program such as psql, initdb or pgbouncer.
// PostgreSQL's own programs come from the installation that holds the server,
// since pg_dump and others refuse a server of a later version.
func Find(name string) (string, error) {
	dir, err := serverBinDir()
	if err != nil {
		return "", err
	}
	candidates := []string{name, filepath.Join("/usr/sbin", name)}
	if dir != "" {
		candidates = slices.Insert(candidates, 0, filepath.Join(dir, name))
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%w: %s; put it on PATH, or on Debian run: apt-get install %s",
		ErrMissing, name, debianPackage(name))
}

// serverBinDir returns the directory that binDirVariable names, if it is set. A
// mistake there is an error, or the tests would pass on another PostgreSQL.
func serverBinDir() (string, error) {
	dir := os.Getenv(binDirVariable)
	if dir == "" {
		return installedBinDir(), nil
	}
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("%s=%s is not an absolute path", binDirVariable, dir)
	}
	if _, err := exec.LookPath(filepath.Join(dir, "initdb")); err != nil {
		return "", fmt.Errorf("%s must name the directory of initdb: %w", binDirVariable, err)
	}
	return dir, nil
}

// installedBinDir is the directory of the initdb on PATH, or else of Debian's
// newest, which Debian keeps off PATH. It is empty if there is neither.
var installedBinDir = sync.OnceValue(func() string {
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
	var newest string
	var highest float64
	for _, server := range servers {
		bin := filepath.Dir(server)
		version, err := strconv.ParseFloat(filepath.Base(filepath.Dir(bin)), 64)
		if err == nil && version > highest {
			newest = bin
			highest = version
		}
	}
	return newest
}

func debianPackage(program string) string {
	switch program {
	case "pgbouncer", "haproxy":
		return program
	case "systemd-socket-activate":
		return "systemd"
	case "sshd":
		return "openssh-server"
	case "ssh", "ssh-keygen":
		return "openssh-client"
	default:
		return "postgresql"
	}
}
