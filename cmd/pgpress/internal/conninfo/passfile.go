package conninfo

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"
)

// A Passfile is the text of a password file, whose lines are
// host:port:database:user:password.
type Passfile string

// ReadPassfile returns nothing if there is no password file. For a file that
// libpq would not use, it also returns the reason, which is only a warning.
func (k Keywords) ReadPassfile() (Passfile, error) {
	path := cmp.Or(k.Get("passfile"), userFile(".pgpass", "pgpass.conf"))
	if !exists(path) {
		return "", nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("the password file %s is not a plain file, so it is not used", path)
	case runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0:
		return "", fmt.Errorf("others have access to the password file %s, so it is not used; run chmod 600 on it", path)
	}
	text, err := readText(path)
	return Passfile(text), err
}

// Entries returns the lines for a host, each as database:user:password.
func (p Passfile) Entries(h *Host) []string {
	var entries []string
	for line := range strings.Lines(string(p)) {
		host, rest := cutField(strings.TrimRight(line, "\r\n"))
		port, entry := cutField(rest)
		// libpq calls its default socket directory localhost, and we cannot know which that is.
		isHost := fieldMatches(host, h.Name) || host == "localhost" && h.Network == "unix"
		if isHost && fieldMatches(port, h.Port) && entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Password returns the password of the first line that matches, or nothing.
func (p Passfile) Password(h *Host, database, user string) string {
	for _, entry := range p.Entries(h) {
		databaseField, rest := cutField(entry)
		userField, afterUser := cutField(rest)
		hasPassword := userField != rest
		if hasPassword && fieldMatches(databaseField, database) && fieldMatches(userField, user) {
			password, _ := cutField(afterUser)
			return unescapeField(password)
		}
	}
	return ""
}

func fieldMatches(field, value string) bool { return field == "*" || unescapeField(field) == value }

// cutField cuts a line at its first colon that no backslash escapes.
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

// unescapeField keeps a backslash that ends the line, as libpq does.
func unescapeField(field string) string {
	var plain strings.Builder
	for i := 0; i < len(field); i++ {
		if field[i] == '\\' && i+1 < len(field) {
			i++
		}
		plain.WriteByte(field[i])
	}
	return plain.String()
}
