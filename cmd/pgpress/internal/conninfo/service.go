package conninfo

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// addService fills in what the connection string has left open. Unlike pgconn,
// libpq takes the first section of a name and the first value of a keyword, and
// looks at no other section.
func (k Keywords) addService() error {
	serviceVariable.Lock()
	name := k.Get("service")
	serviceVariable.Unlock()
	if name == "" {
		return nil
	}
	named := k.Get("servicefile")
	paths := []string{cmp.Or(named, userFile(".pg_service.conf", ".pg_service.conf"))}
	if dir := os.Getenv("PGSYSCONFDIR"); dir != "" {
		paths = append(paths, filepath.Join(dir, "pg_service.conf"))
	}
	for _, path := range paths {
		if path != named && !exists(path) {
			continue
		}
		if found, err := k.addSection(path, name); found || err != nil {
			return err
		}
	}
	return fmt.Errorf("the service %q is not in %s (see PGSERVICEFILE and PGSYSCONFDIR)", name, strings.Join(paths, " or "))
}

func (k Keywords) addSection(path, name string) (found bool, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return false, fmt.Errorf("cannot read the service file: %w", err)
	}
	for i, line := range strings.Split(string(text), "\n") {
		switch line = strings.Trim(line, " \t\r\v\f"); {
		case !found:
			found = strings.HasPrefix(line, "["+name+"]")
		case strings.HasPrefix(line, "["):
			return true, nil
		case line != "" && line[0] != '#':
			if err := k.addLine(line); err != nil {
				return true, fmt.Errorf("line %d of the service file %s: %w", i+1, path, err)
			}
		}
	}
	return found, nil
}

func (k Keywords) addLine(line string) error {
	keyword, value, ok := strings.Cut(line, "=")
	if !ok || !keywordForm.MatchString(keyword) {
		return errors.New(`expected keyword=value, with no space before the "="`)
	} else if keyword == "service" {
		return errors.New("a service cannot name another")
	}
	keyword, value = canonical(keyword, value)
	if _, given := k[keyword]; !given {
		k[keyword] = value
	}
	return nil
}
