package conninfo

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// pgconn can read both kinds of string, but does not tell which keywords they
// held. A service may fill in only the others.

const (
	quotedValue = `'((?:\\.|[^'\\])*)'`
	bareValue   = `((?:\\.|[^\s'\\])(?:\\.|[^\s\\])*)`

	urlLogin    = `(?:([^:@/]*)(?::([^@/]*))?@)?` // user:password@
	urlHosts    = `([^/?]*)`                      // net/url refuses a list of hosts.
	urlDatabase = `(?:/([^?]*))?`
	urlQuery    = `(?:\?(.*))?`
)

var (
	keywordForm = regexp.MustCompile(`^[\w.]+$`)
	pairForm    = regexp.MustCompile(`(?s)^([\w.]+)\s*=\s*(?:` + quotedValue + `|` + bareValue + `|$)\s*`)
	urlForm     = regexp.MustCompile(`(?s)^postgres(?:ql)?://` + urlLogin + urlHosts + urlDatabase + urlQuery + `$`)
	hostForm    = regexp.MustCompile(`(?s)^(?:\[(.+)\]|([^:\[][^:]*))?(?::(.*))?$`) // [IPv6]:port or name:port

	unescape = strings.NewReplacer(`\\`, `\`, `\`, ``).Replace
)

func parsePairs(text string) (Keywords, error) {
	k := Keywords{}
	for rest := text; rest != ""; {
		match := pairForm.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("expected keyword=value at byte %d of the connection string; a value with spaces needs a pair of single quotes",
				len(text)-len(rest)+1)
		}
		quoted, bare := match[2], match[3]
		keyword, value := canonical(match[1], unescape(quoted+bare))
		k[keyword] = value
		rest = rest[len(match[0]):]
	}
	return k, nil
}

func parseURL(text string) (Keywords, error) {
	match := urlForm.FindStringSubmatch(text)
	if match == nil {
		return nil, errors.New("a URL must begin with postgres:// or postgresql://")
	}
	hosts, ports, err := splitHosts(match[3])
	if err != nil {
		return nil, err
	}
	k := Keywords{}
	parts := map[string]string{"user": match[1], "password": match[2], "host": hosts, "port": ports, "dbname": match[4]}
	for keyword, encoded := range parts {
		if encoded == "" {
			continue
		}
		if err := k.setEncoded(keyword, encoded); err != nil {
			return nil, err
		}
	}
	return k, k.setQuery(match[5])
}

func (k Keywords) setQuery(query string) error {
	for parameter := range strings.SplitSeq(query, "&") {
		if parameter == "" {
			continue
		}
		keyword, encoded, ok := strings.Cut(parameter, "=")
		if !ok || !keywordForm.MatchString(keyword) {
			return errors.New("a URL's parameters must be keyword=value, joined by &")
		}
		if err := k.setEncoded(keyword, encoded); err != nil {
			return err
		}
	}
	return nil
}

// splitHosts turns a:1,b:2 into a,b and 1,2.
func splitHosts(list string) (hosts, ports string, err error) {
	var names, numbers []string
	for item := range strings.SplitSeq(list, ",") {
		match := hostForm.FindStringSubmatch(item)
		if match == nil {
			return "", "", errors.New("expected an IPv6 address in brackets, as in [::1]:5432")
		}
		names = append(names, match[1]+match[2])
		numbers = append(numbers, match[3])
	}
	return strings.Join(names, ","), strings.Join(numbers, ","), nil
}

func (k Keywords) setEncoded(spelling, encoded string) error {
	text, err := url.PathUnescape(strings.Trim(encoded, " "))
	if err != nil {
		return fmt.Errorf("the URL's %s has a %% that is no escape; write %%25", spelling)
	}
	keyword, value := canonical(spelling, text)
	k[keyword] = value
	return nil
}
