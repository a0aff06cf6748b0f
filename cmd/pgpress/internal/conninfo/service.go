package conninfo

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// addService fills in what the connection string has left open. As in libpq,
// the first section of a name and the first value of a keyword count, and no
// other section is checked.
func (k Keywords) addService() error {
	name := k.Get("service")
	if name == "" {
		return nil
	}
	namedPath := k.Get("servicefile")
	paths := []string{cmp.Or(namedPath, userFile(".pg_service.conf", ".pg_service.conf"))}
	if dir := os.Getenv("PGSYSCONFDIR"); dir != "" {
		paths = append(paths, filepath.Join(dir, "pg_service.conf"))
	}
	for _, path := range paths {
		if path != namedPath && !exists(path) {
			continue
		}
		found, err := k.addSection(path, name)
		if found || err != nil {
			return err
		}
	}
	return fmt.Errorf("the service %q is not in %s (see PGSERVICEFILE and PGSYSCONFDIR)", name, strings.Join(paths, " or "))
}

func (k Keywords) addSection(path, name string) (found bool, err error) {
	text, err := readText(path)
	if err != nil {
		return false, fmt.Errorf("cannot read the service file: %w", err)
	}
	for i, line := range strings.Split(text, "\n") {
		line = strings.Trim(line, " \t\r\v\f")
		switch {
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
	spelling, text, ok := strings.Cut(line, "=")
	if !ok || !keywordForm.MatchString(spelling) {
		return errors.New(`expected keyword=value, with no space before the "="`)
	}
	if spelling == "service" {
		return errors.New("a service cannot name another")
	}
	keyword, value := canonical(spelling, text)
	if _, given := k[keyword]; !given {
		k[keyword] = value
	}
	return nil
}
