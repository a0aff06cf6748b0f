package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/internal/value"
)

// A duration is a flag such as 1m30s, or a time as PostgreSQL takes it, in
// seconds if it has no unit.
type duration time.Duration

func (d *duration) Set(text string) error {
	text = strings.NewReplacer(" ", "", "min", "m").Replace(value.Unquote(text))
	parsed, err := time.ParseDuration(inGoUnits(text))
	if err != nil || parsed < 0 {
		return errors.New("expected a time such as 30, 500ms or 2min")
	}
	*d = duration(parsed)
	return nil
}

// inGoUnits rewrites a bare number and a number of days, which Go does not take.
func inGoUnits(text string) string {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return text + "s"
	}
	if days, err := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64); err == nil {
		return fmt.Sprintf("%fh", 24*days)
	}
	return text
}

func (d *duration) String() string { return time.Duration(*d).String() }

func (*duration) Type() string { return "TIME" }

// A boolean is a flag that also takes PostgreSQL's spellings, such as on and no.
type boolean bool

func (b *boolean) register(cmd *cobra.Command, name, usage string) {
	cmd.Flags().VarPF(b, name, "", usage).NoOptDefVal = "true"
}

func (b *boolean) Set(text string) error {
	on, err := value.Bool(text)
	*b = boolean(on)
	return err
}

func (b *boolean) String() string { return strconv.FormatBool(bool(*b)) }

// Type and IsBoolFlag keep a value and a default out of the help.
func (*boolean) Type() string { return "bool" }

func (*boolean) IsBoolFlag() bool { return true }

// A decimal is a flag in which, unlike in pflag's own, 010 is ten.
type decimal int

func (d *decimal) Set(text string) error {
	n, err := strconv.Atoi(value.Unquote(text))
	if err != nil {
		return errors.New("expected a whole number")
	}
	*d = decimal(n)
	return nil
}

func (d *decimal) String() string { return strconv.Itoa(int(*d)) }

func (*decimal) Type() string { return "N" }

// A memorySize is a flag such as 256MB. As in PostgreSQL, the units are powers of 1024.
type memorySize int64

var memorySizePattern = regexp.MustCompile(`^([0-9]*\.?[0-9]+) *(?:([kmgt])i?)?b?$`)

func (m *memorySize) Set(text string) error {
	match := memorySizePattern.FindStringSubmatch(strings.ToLower(value.Unquote(text)))
	if match == nil {
		return errors.New("expected a size such as 256MB or 2GB")
	}
	size, _ := strconv.ParseFloat(match[1], 64)
	if unit := match[2]; unit != "" {
		size = math.Ldexp(size, 10*(1+strings.Index("kmgt", unit)))
	}
	if size > 1<<50 {
		return errors.New("expected at most 1024TB")
	}
	*m = memorySize(size)
	return nil
}

func (m *memorySize) String() string { return fmt.Sprint(float64(*m)/(1<<20), "MB") }

func (*memorySize) Type() string { return "SIZE" }

// needsEquals is the advice for a flag whose value is optional, and so was
// taken for an argument.
const needsEquals = "write an optional value with the equals sign, as in --trace=FILE or --NAME=off"
