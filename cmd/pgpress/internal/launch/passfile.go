package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

// matches reports whether the first two fields of an entry are for h.
func matches(h *conninfo.Host, host, port string) bool {
	// libpq calls its default socket directory localhost, and we cannot know which that is.
	isHost := host == "*" || unescape(host) == h.Name || host == "localhost" && filepath.IsAbs(h.Name)
	return isHost && (port == "*" || unescape(port) == h.Port)
}

// readdress returns the entries of a password file that are for the upstream,
// made out to the host instead. The command still picks by database and user.
func readdress(passfile string, upstream []*conninfo.Host, host string) string {
	var entries strings.Builder
	for line := range strings.Lines(passfile) {
		oldHost, rest := cutField(line)
		port, rest := cutField(rest)
		if rest != "" && slices.ContainsFunc(upstream, func(h *conninfo.Host) bool { return matches(h, oldHost, port) }) {
			fmt.Fprintf(&entries, "%s:*:%s\n", escape(host), strings.TrimRight(rest, "\r\n"))
		}
	}
	return entries.String()
}

var (
	escape   = strings.NewReplacer(`\`, `\\`, `:`, `\:`).Replace
	unescape = strings.NewReplacer(`\\`, `\`, `\`, ``).Replace
)

func cutField(line string) (field, rest string) {
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case ':':
			return line[:i], line[i+1:]
		}
	}
	return line, ""
}

// readPassfile returns nothing for a file that libpq would not use. The command
// then finds the file itself, and warns of its permissions.
func readPassfile(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

// writeSecret writes a file that only this user can read, and returns a path
// that holds while the file is open. Where /proc can stand in for the file's
// name, it has none, so that not even SIGKILL leaves passwords behind.
func writeSecret(dir, text string) (file *os.File, path string, err error) {
	if file, err = os.CreateTemp(dir, "pgpass"); err != nil {
		return nil, "", err
	}
	path = file.Name()
	if alias := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()); sameFile(alias, path) && os.Remove(path) == nil {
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
