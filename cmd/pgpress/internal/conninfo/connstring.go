package conninfo

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// pgconn can read both kinds of string, but does not tell which keywords they
// held. A service may fill in only the others.

var (
	keywordForm = regexp.MustCompile(`^[\w.]+$`)
	pairForm    = regexp.MustCompile(`(?s)^([\w.]+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|[^\s'\\])(?:\\.|[^\s\\])*)|$)\s*`)
	// net/url refuses a list of hosts.
	urlForm  = regexp.MustCompile(`(?s)^postgres(?:ql)?://(?:([^:@/]*)(?::([^@/]*))?@)?([^/?]*)(?:/([^?]*))?(?:\?(.*))?$`)
	hostForm = regexp.MustCompile(`(?s)^(?:\[(.+)\]|([^:\[][^:]*))?(?::(.*))?$`)

	escape   = strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace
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
		keyword, value := canonical(match[1], unescape(match[2]+match[3]))
		k[keyword], rest = value, rest[len(match[0]):]
	}
	return k, nil
}

func parseURL(text string) (Keywords, error) {
	match := urlForm.FindStringSubmatch(text)
	if match == nil {
		return nil, errors.New("a URL must begin with postgres:// or postgresql://")
	}
	hosts, ports, err := splitHosts(match[3])
	k := Keywords{}
	for keyword, encoded := range map[string]string{"user": match[1], "password": match[2], "host": hosts, "port": ports, "dbname": match[4]} {
		if encoded != "" {
			err = cmp.Or(err, k.setEncoded(keyword, encoded))
		}
	}
	for parameter := range strings.FieldsFuncSeq(match[5], func(r rune) bool { return r == '&' }) {
		keyword, encoded, ok := strings.Cut(parameter, "=")
		if !ok || !keywordForm.MatchString(keyword) {
			return nil, errors.New("a URL's parameters must be keyword=value, joined by &")
		}
		err = cmp.Or(err, k.setEncoded(keyword, encoded))
	}
	return k, err
}

// splitHosts turns a:1,b:2 into a,b and 1,2.
func splitHosts(list string) (hosts, ports string, err error) {
	var names, numbers []string
	for item := range strings.SplitSeq(list, ",") {
		match := hostForm.FindStringSubmatch(item)
		if match == nil {
			return "", "", errors.New("expected an IPv6 address in brackets, as in [::1]:5432")
		}
		names, numbers = append(names, match[1]+match[2]), append(numbers, match[3])
	}
	return strings.Join(names, ","), strings.Join(numbers, ","), nil
}

func (k Keywords) setEncoded(keyword, encoded string) error {
	value, err := url.PathUnescape(strings.Trim(encoded, " "))
	if err != nil {
		return fmt.Errorf("the URL's %s has a %% that is no escape; write %%25", keyword)
	}
	keyword, value = canonical(keyword, value)
	k[keyword] = value
	return nil
}
