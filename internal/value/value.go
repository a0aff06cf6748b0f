// Package value reads the values of settings as PostgreSQL does, and is a
// little more forgiving about letter case, spaces and quotes.
package value

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Unquote removes surrounding spaces and one pair of single or double quotes.
func Unquote(s string) string {
	s = strings.TrimSpace(s)
	if s == "" || s[0] != '\'' && s[0] != '"' {
		return s
	}
	if inside, after, isClosed := strings.Cut(s[1:], s[:1]); isClosed && after == "" {
		return strings.TrimSpace(inside)
	}
	return s
}

// List splits a comma list into its unquoted items, and drops the empty ones.
func List(s string) []string {
	var items []string
	for quoted := range strings.SplitSeq(s, ",") {
		if item := Unquote(quoted); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Bool reads on, off, 1, 0, or any prefix of true, false, yes or no.
func Bool(s string) (bool, error) {
	switch word := strings.ToLower(Unquote(s)); {
	case word == "":
	case word == "on", word == "1", strings.HasPrefix("true", word), strings.HasPrefix("yes", word):
		return true, nil
	case word == "off", word == "of", word == "0", strings.HasPrefix("false", word), strings.HasPrefix("no", word):
		return false, nil
	}
	return false, fmt.Errorf("%q is not on or off", s)
}

// FormatBool returns "on" or "off".
func FormatBool(b bool) string {
	if b {
		return "on"
	}
	return "off"
}

// Int reads a 32-bit integer: decimal, hexadecimal after 0x, or octal after 0.
func Int(s string) (int, error) {
	n, err := strconv.ParseInt(Unquote(s), 0, 32)
	if err != nil {
		return 0, fmt.Errorf("%q is not a 32-bit integer", s)
	}
	return int(n), nil
}

var units = []struct {
	name string
	size int
}{{"GB", 1 << 30}, {"MB", 1 << 20}, {"kB", 1 << 10}, {"B", 1}}

// Bytes reads a size below 2 GiB: a number, then perhaps B, kB, MB or GB.
func Bytes(s string) (int, error) {
	if n, err := Int(s); err == nil {
		return n, nil
	}
	for _, unit := range units {
		if digits, ok := strings.CutSuffix(strings.ToLower(Unquote(s)), strings.ToLower(unit.name)); ok {
			n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
			n = math.Round(n * float64(unit.size))
			if err == nil && math.Abs(n) <= math.MaxInt32 {
				return int(n), nil
			}
		}
	}
	return 0, fmt.Errorf("%q is not a size below 2GB (the units are B, kB, MB and GB)", s)
}

// FormatBytes writes a size in the largest unit that divides it, and plain
// bytes without a unit.
func FormatBytes(n int) string {
	for _, unit := range units {
		if n != 0 && unit.size > 1 && n%unit.size == 0 {
			return strconv.Itoa(n/unit.size) + unit.name
		}
	}
	return strconv.Itoa(n)
}
