package launch

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/jackc/pgservicefile"
)

// keywords returns what a connection string and its service say, beyond the
// environment. pgconn has accepted both, but does not tell where a value came
// from, or which password file was named.
func keywords(connString string) (map[string]string, error) {
	given := parseURL(connString)
	if given == nil {
		given = parsePairs(connString)
	}
	name := cmp.Or(given["service"], os.Getenv("PGSERVICE"))
	if name == "" {
		return given, nil
	}
	file, err := pgservicefile.ReadServicefile(cmp.Or(given["servicefile"], os.Getenv("PGSERVICEFILE"),
		userFile(".pg_service.conf", ".pg_service.conf")))
	if err != nil {
		return nil, err
	}
	service, err := file.GetService(name)
	if err != nil {
		return nil, err
	}
	maps.Copy(service.Settings, given)
	return service.Settings, nil
}

// userFile is where libpq looks for one of the user's files.
func userFile(name, windowsName string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(os.Getenv("APPDATA"), "postgresql", windowsName)
	}
	home, _ := os.UserHomeDir() // without one, no file is found
	return filepath.Join(home, string(filepath.Separator), name)
}

var (
	pair    = regexp.MustCompile(`(?s)(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|[^\s\\])*))`)
	urlForm = regexp.MustCompile(`(?s)^postgres(?:ql)?://(?:([^:@/]*)(?::([^@/]*))?@)?[^/?]*(?:/([^?]*))?(?:\?(.*))?$`)
)

func parsePairs(connString string) map[string]string {
	values := map[string]string{}
	for _, match := range pair.FindAllStringSubmatch(connString, -1) {
		values[match[1]] = unescape(match[2] + match[3])
	}
	return values
}

// parseURL returns nil for anything else. net/url refuses a list of hosts.
func parseURL(connString string) map[string]string {
	match := urlForm.FindStringSubmatch(connString)
	if match == nil {
		return nil
	}
	values := map[string]string{}
	set := func(keyword, encoded string) {
		if value, err := url.PathUnescape(encoded); err == nil && value != "" {
			values[keyword] = value
		}
	}
	set("user", match[1])
	set("password", match[2])
	set("dbname", match[3])
	for parameter := range strings.SplitSeq(match[4], "&") {
		keyword, value, _ := strings.Cut(parameter, "=")
		set(keyword, value)
	}
	return values
}
