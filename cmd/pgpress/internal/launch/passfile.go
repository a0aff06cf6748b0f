package launch

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

// passwordsDiffer reports whether the hosts have different entries in the password file.
func passwordsDiffer(passfile conninfo.Passfile, hosts []*conninfo.Host) bool {
	first := passfile.Entries(hosts[0])
	return slices.ContainsFunc(hosts[1:], func(h *conninfo.Host) bool { return !slices.Equal(passfile.Entries(h), first) })
}

var escapeField = strings.NewReplacer(`\`, `\\`, `:`, `\:`).Replace

// readdress returns a host's lines of the password file, made out to a socket's
// directory instead. The command still picks by database and user.
func readdress(passfile conninfo.Passfile, h *conninfo.Host, dir string) string {
	var lines strings.Builder
	for _, entry := range passfile.Entries(h) {
		fmt.Fprintf(&lines, "%s:*:%s\n", escapeField(dir), entry)
	}
	return lines.String()
}

// writeSecret writes a file that only this user can read, and returns a path
// that holds while the file is open. Where /proc can stand in for the file's
// name, it has none, so that not even SIGKILL leaves passwords behind.
func writeSecret(dir, text string) (file *os.File, path string, err error) {
	file, err = os.CreateTemp(dir, "pgpass")
	if err != nil {
		return nil, "", err
	}
	path = file.Name()
	alias := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())
	if sameFile(alias, path) {
		_ = os.Remove(path) // If it stays, it goes with its directory.
		path = alias
	}
	_, err = file.WriteString(text)
	return file, path, err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
