package conninfo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Keywords are what a connection string and its service say, by libpq's names.
type Keywords map[string]string

// canonical translates the spellings of other drivers and of old versions.
func canonical(keyword, value string) (string, string) {
	switch {
	case keyword == "database":
		return "dbname", value
	case keyword == "ssl" && value == "true", keyword == "requiressl" && strings.HasPrefix(value, "1"):
		return "sslmode", "require"
	case keyword == "requiressl" && value == "0":
		return "sslmode", "prefer"
	}
	return keyword, value
}

// Get returns a keyword's value, or else its variable's. As in libpq, an empty
// value hides the variable too.
func (k Keywords) Get(keyword string) string {
	if value, given := k[keyword]; given {
		return value
	}
	return os.Getenv(rules[keyword].variable)
}

// count returns the value of a valid integer keyword, or 0 if it is negative or absent.
func (k Keywords) count(keyword string) int {
	n, _ := parseInteger(k.Get(keyword))
	return max(n, 0)
}

func parseInteger(text string) (int, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	return int(n), err
}

// quote returns a setting as the user wrote it, with its keyword or its
// variable, for an error. It is not for passwords.
func (k Keywords) quote(keyword string) string {
	if value, given := k[keyword]; given {
		return keyword + "=" + value
	}
	return rules[keyword].variable + "=" + k.Get(keyword)
}

// validate looks for values that libpq would refuse.
func (k Keywords) validate() error {
	for keyword, value := range k {
		if strings.Contains(value, "\x00") {
			return fmt.Errorf("the value of %s holds a NUL byte", keyword)
		}
	}
	for _, keyword := range slices.Sorted(maps.Keys(rules)) {
		rule, value := rules[keyword], k.Get(keyword)
		if value == "" {
			continue
		}
		if rule.choices != nil && !slices.Contains(rule.choices, value) {
			return fmt.Errorf("%s is invalid: use one of %s", k.quote(keyword), strings.Join(rule.choices, ", "))
		}
		if _, err := parseInteger(value); rule.integer && err != nil {
			return fmt.Errorf("%s is invalid: use a whole number", k.quote(keyword))
		}
	}
	if mode, given := k["sslmode"]; given && mode == "" { // It would hide PGSSLMODE and mean prefer.
		return errors.New("sslmode is empty")
	}
	if k.Get("max_protocol_version") == "3.0" && cmp.Or(k.Get("min_protocol_version"), "3.0") != "3.0" {
		return fmt.Errorf("%s is below %s", k.quote("max_protocol_version"), k.quote("min_protocol_version"))
	}
	return k.validateAuth()
}

// asksForSomething reports whether a keyword has a value that a command must act on.
func (k Keywords) asksForSomething(keyword string) bool {
	value := k.Get(keyword)
	return value != "" && !slices.Contains(rules[keyword].neutral, value)
}

// securityKeyword matches what is probably a misspelt secret, or a misspelt demand for protection.
var securityKeyword = regexp.MustCompile(`(?i)^(ssl|gss|oauth|scram|pas+w|pwd)`)

// Check returns an error for a keyword that the command refuses or does not know.
// Measure alone takes an unknown keyword, as one of the [Keywords.ServerSettings].
func (k Keywords) Check(command Command) error {
	for _, keyword := range slices.Sorted(maps.Keys(k.ServerSettings())) {
		if command != Measure || securityKeyword.MatchString(keyword) {
			return fmt.Errorf("the connection option %q is unknown", keyword)
		}
	}
	for _, keyword := range slices.Sorted(maps.Keys(rules)) {
		if rule := rules[keyword]; rule.refusedBy&command != 0 && k.asksForSomething(keyword) {
			return fmt.Errorf("%s cannot be met: %s", k.quote(keyword), rule.why)
		}
	}
	return nil
}

// Ignored names the keywords that ask for something which the command does not do. It
// leaves out variables, which are usually set for other programs.
func (k Keywords) Ignored(command Command) []string {
	var ignored []string
	for _, keyword := range slices.Sorted(maps.Keys(k)) {
		if rules[keyword].ignoredBy&command != 0 && k.asksForSomething(keyword) {
			ignored = append(ignored, keyword)
		}
	}
	return ignored
}

// ServerSettings returns the keywords that neither libpq nor pgpress knows.
func (k Keywords) ServerSettings() map[string]string {
	settings := map[string]string{}
	for keyword, value := range k {
		if _, known := rules[keyword]; !known {
			settings[keyword] = value
		}
	}
	return settings
}

// ApplicationName returns the name to give the server, or nothing.
func (k Keywords) ApplicationName() string {
	return cmp.Or(k.Get("application_name"), k.Get("fallback_application_name"))
}

// Variables returns the environment variables that make a command log in as the
// keywords say. They say nothing of how pgpress reaches the upstream.
func (k Keywords) Variables() map[string]string {
	variables := map[string]string{}
	for keyword, value := range k {
		rule := rules[keyword]
		// The command would fail on a demand that only the connection string has withdrawn.
		withdrawsDemand := rule.refusedBy&Run != 0 && os.Getenv(rule.variable) != ""
		if rule.exported || withdrawsDemand {
			variables[rule.variable] = value
		}
	}
	if name := k.ApplicationName(); name != "" {
		variables["PGAPPNAME"] = name
	}
	return variables
}
