package guc

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/value"
)

const (
	nameCompression = "protocol_backend_compression"
	nameAllowed     = "protocol_backend_compression_allowed_algorithms"
	nameMaxLevel    = "pgpress.max_level"
)

// A parameter ties a name to a field of Settings.
type parameter struct {
	name       string
	serverOnly bool
	field
}

type field struct {
	parse  func(s *Settings, text string) error
	format func(s *Settings) string
	copy   func(dst, src *Settings)
}

var parameters = []parameter{
	{nameCompression, false,
		bind(func(s *Settings) *compress.Method { return &s.Compression }, compress.ParseMethod, compress.Method.String)},
	{"protocol_backend_compression_threshold", false,
		bind(func(s *Settings) *int { return &s.Threshold }, within(0, math.MaxInt32, value.Bytes), value.FormatBytes)},
	{"protocol_backend_compression_number_messages", false,
		bind(func(s *Settings) *int { return &s.NumberMessages }, within(0, math.MaxInt32, value.Int), strconv.Itoa)},
	{"protocol_backend_compression_transaction_frame", false,
		bind(func(s *Settings) *bool { return &s.TransactionFrame }, value.Bool, value.FormatBool)},
	{"pgpress.adaptive", false,
		bind(func(s *Settings) *bool { return &s.Adaptive }, value.Bool, value.FormatBool)},
	{nameAllowed, true,
		bind(func(s *Settings) *[]compress.Algorithm { return &s.AllowedAlgorithms }, parseAlgorithms, formatAlgorithms)},
	{"protocol_compression", true,
		bind(func(s *Settings) *bool { return &s.AllowCompressedData }, parseZstdOrOff, formatZstdOrOff)},
	{nameMaxLevel, true,
		bind(func(s *Settings) *int { return &s.MaxLevel }, within(0, 22, value.Int), strconv.Itoa)},
	{"pgpress.max_window", true,
		bind(func(s *Settings) *int { return &s.MaxWindow }, parseWindow, value.FormatBytes)},
	{"pgpress.allow_columns", true,
		bind(func(s *Settings) *bool { return &s.AllowColumns }, value.Bool, value.FormatBool)},
	{"pgpress.allow_repeats", true,
		bind(func(s *Settings) *bool { return &s.AllowRepeats }, value.Bool, value.FormatBool)},
	{"pgpress.allow_scope_all", true,
		bind(func(s *Settings) *bool { return &s.AllowScopeAll }, value.Bool, value.FormatBool)},
}

func bind[T any](in func(*Settings) *T, parse func(string) (T, error), format func(T) string) field {
	return field{
		parse: func(s *Settings, text string) error {
			parsed, err := parse(text)
			if err == nil {
				*in(s) = parsed
			}
			return err
		},
		format: func(s *Settings) string { return format(*in(s)) },
		copy:   func(dst, src *Settings) { *in(dst) = *in(src) },
	}
}

// Owns reports whether a name is one for this package to handle. That includes
// unknown names with one of its prefixes, so that a slip draws an error that
// lists the real ones.
func Owns(name string) bool {
	name = canonical(name)
	return strings.HasPrefix(name, "protocol_backend_compr") || strings.HasPrefix(name, "protocol_compr") ||
		strings.HasPrefix(name, "pgpress.")
}

func canonical(name string) string {
	return strings.ReplaceAll(strings.ToLower(value.Unquote(name)), "-", "_")
}

func lookUp(name string) (*parameter, error) {
	wanted := canonical(name)
	if i := slices.IndexFunc(parameters, func(p parameter) bool { return p.name == wanted }); i >= 0 {
		return &parameters[i], nil
	}
	var names []string
	for _, p := range parameters {
		names = append(names, p.name)
	}
	return nil, &Error{
		Code:    sqlstate.UndefinedObject,
		Message: fmt.Sprintf("unrecognized configuration parameter %q", name),
		Hint:    "The compression settings are " + strings.Join(names, ", ") + ".",
	}
}

func (p *parameter) assign(s *Settings, text string) error {
	err := p.parse(s, value.Unquote(text))
	if err == nil {
		return nil
	}
	code := sqlstate.InvalidParameterValue
	if errors.Is(err, errors.ErrUnsupported) {
		code = sqlstate.FeatureNotSupported
	} else if p.name == nameCompression {
		code = sqlstate.SyntaxError
	}
	return &Error{Code: code, Message: fmt.Sprintf("invalid value for parameter %q: %v", p.name, err)}
}

// with returns a copy of base that has p's value from src.
func (p *parameter) with(base, src *Settings) *Settings {
	changed := *base
	p.copy(&changed, src)
	return &changed
}

func within(least, most int, parse func(string) (int, error)) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := parse(rounded(text))
		if err == nil && (n < least || n > most) {
			err = fmt.Errorf("%d is outside the valid range (%d .. %d)", n, least, most)
		}
		return n, err
	}
}

// rounded writes a number such as 1.5 or 1e3 as the integer that PostgreSQL takes it for.
func rounded(text string) string {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || !strings.ContainsAny(text, ".eE") || math.Abs(f) > math.MaxInt32 {
		return text
	}
	return strconv.Itoa(int(math.RoundToEven(f)))
}

func parseWindow(text string) (int, error) {
	n, err := value.Bytes(text)
	if err == nil && n != 0 && (n < 64<<10 || n > 128<<20) {
		err = fmt.Errorf("%s is outside the valid range (64kB .. 128MB)", text)
	}
	return n, err
}

func parseAlgorithms(text string) ([]compress.Algorithm, error) {
	var list []compress.Algorithm
	for _, name := range value.List(text) {
		a, err := compress.ParseAlgorithm(name)
		if err != nil {
			return nil, err
		}
		if a != compress.None && !slices.Contains(list, a) {
			list = append(list, a)
		}
	}
	return list, nil
}

func formatAlgorithms(list []compress.Algorithm) string {
	if len(list) == 0 {
		return compress.None.String()
	}
	var names []string
	for _, a := range list {
		names = append(names, a.String())
	}
	return strings.Join(names, ",")
}

func parseZstdOrOff(text string) (bool, error) {
	if on, err := value.Bool(text); err == nil {
		return on, nil
	}
	a, err := compress.ParseAlgorithm(text)
	if err != nil || a != compress.Zstd && a != compress.None {
		return false, fmt.Errorf("%q is not zstd or off", text)
	}
	return a == compress.Zstd, nil
}

func formatZstdOrOff(on bool) string {
	if on {
		return "zstd"
	}
	return "off"
}
