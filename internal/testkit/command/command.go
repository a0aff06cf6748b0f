// Package command builds the pgpress command for tests and the benchmark, from
// this checkout or as it was last released.
package command

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// lastRelease is the commit whose ends must work with ours.
const lastRelease = "cac9922"

// ErrNoRelease reports a shallow clone, or a copy of the source without git.
var ErrNoRelease = errors.New("this checkout lacks the last release, commit " + lastRelease)

// Build compiles the checkout that holds the working directory.
func Build(binary string) error { return build(".", binary) }

// BuildLastRelease compiles the last release, which it takes from git.
func BuildLastRelease(binary string) error {
	if _, err := run(exec.Command("git", "cat-file", "-e", lastRelease+"^{commit}")); err != nil {
		return ErrNoRelease
	}
	root, err := run(exec.Command("git", "rev-parse", "--show-toplevel"))
	if err != nil {
		return err
	}
	source, err := os.MkdirTemp("", "pgpress-release")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(source) }()

	archive := filepath.Join(source, "release.tar")
	if _, err := run(exec.Command("git", "-C", root, "archive", "--output", archive, lastRelease)); err != nil {
		return err
	}
	if _, err := run(exec.Command("tar", "-xf", archive, "-C", source)); err != nil {
		return err
	}
	return build(source, binary)
}

func build(dir, binary string) error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "github.com/pgpress/pgpress/cmd/pgpress")
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0") // as it is released
	if _, err := run(cmd); err != nil {
		return err
	}
	// It may run as a test cluster's owner, who is not us.
	return errors.Join(os.Chmod(filepath.Dir(binary), 0o755), os.Chmod(binary, 0o755))
}

func run(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}
