// Package compress names the algorithms that pgpress has, and reads the METHOD[:DETAIL]
// syntax that selects one.
package compress

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pgpress/pgpress/internal/value"
)

// An Algorithm is a way to compress. Its value is its id in CompressedMessages.
type Algorithm uint8

const (
	// None is the absence of compression.
	None Algorithm = 0
	// Gzip is for peers that have only zlib, with levels from 1 to 9 and the default 6.
	Gzip Algorithm = 1
	// LZ4 is the LZ4 frame format, with levels from 0, the default, to 12.
	LZ4 Algorithm = 2
	// Zstd is Zstandard, with levels from -131072 to 22 and the default 3.
	Zstd Algorithm = 3
)

var algorithms = [...]struct {
	name                             string
	minLevel, maxLevel, defaultLevel int
}{
	None: {name: "none"},
	Gzip: {name: "gzip", maxLevel: 9, defaultLevel: 6},
	LZ4:  {name: "lz4", maxLevel: 12},
	Zstd: {name: "zstd", minLevel: -131072, maxLevel: 22, defaultLevel: 3},
}

// Algorithms lists the algorithms that are built in, best first.
func Algorithms() []Algorithm { return []Algorithm{Zstd, LZ4, Gzip} }

// ParseAlgorithm finds an algorithm, or [None], by name in any letter case.
func ParseAlgorithm(name string) (Algorithm, error) {
	for a, known := range algorithms {
		if strings.EqualFold(strings.TrimSpace(name), known.name) {
			return Algorithm(a), nil
		}
	}
	return None, fmt.Errorf("unknown compression algorithm %q (use one of zstd, lz4, gzip, none)", name)
}

// String returns the algorithm's name.
func (a Algorithm) String() string {
	if int(a) < len(algorithms) {
		return algorithms[a].name
	}
	return fmt.Sprintf("algorithm %d", uint8(a))
}

// A Method is an algorithm with its details. The zero Method is "none".
type Method struct {
	Algorithm Algorithm
	// Level is on the C library's scale. Zero is the algorithm's default.
	Level int
	// Long widens zstd's window to 128 MiB, or as far as pgpress.max_window permits.
	Long bool
}

// ParseMethod reads METHOD[:DETAIL], where DETAIL is a level or a comma list of
// level=N and long[=BOOL]: "lz4", "zstd:9", "zstd:level=9,long". Letter case
// and spaces do not matter. Methods that mean the same come out equal.
//
// What PostgreSQL's syntax can say but pgpress does not do, such as workers=2,
// gives an error that matches [errors.ErrUnsupported].
func ParseMethod(s string) (Method, error) {
	name, detail, hasDetail := strings.Cut(s, ":")
	if level, err := strconv.Atoi(strings.TrimSpace(s)); err == nil && level != 0 {
		// A bare level means gzip, as it does to pg_basebackup.
		name = Gzip.String()
		detail = s
		hasDetail = true
	} else if err == nil || strings.TrimSpace(s) == "" {
		return Method{}, nil
	}
	algorithm, err := ParseAlgorithm(name)
	m := Method{Algorithm: algorithm}
	if err == nil && hasDetail {
		err = m.parseDetail(detail)
	}
	if err == nil {
		err = m.Validate()
	}
	if err != nil {
		return Method{}, err
	}
	if m.Level == algorithms[algorithm].defaultLevel {
		m.Level = 0
	}
	return m, nil
}

func (m *Method) parseDetail(detail string) error {
	options := value.List(detail)
	if len(options) == 0 {
		return errors.New(`nothing follows ":" (give a level, level=N or long)`)
	}
	if level, err := strconv.Atoi(options[0]); err == nil && len(options) == 1 {
		m.Level = level
		return nil
	}
	for _, option := range options {
		if err := m.parseOption(option); err != nil {
			return err
		}
	}
	return nil
}

func (m *Method) parseOption(option string) (err error) {
	key, text, hasValue := strings.Cut(option, "=")
	key = strings.ToLower(strings.TrimSpace(key))
	switch {
	case key == "level":
		m.Level, err = value.Int(text)
	case key != "long" && key != "workers":
		return fmt.Errorf("unknown compression option %q (use level=N or long)", option)
	case m.Algorithm != Zstd:
		return fmt.Errorf("%s does not take the option %s", m.Algorithm, key)
	case key == "workers":
		var workers int
		workers, err = value.Int(text)
		if workers > 0 {
			err = errors.ErrUnsupported
		}
	case hasValue:
		m.Long, err = value.Bool(text)
	default:
		m.Long = true
	}
	if err != nil {
		return fmt.Errorf("compression option %s: %w", key, err)
	}
	return nil
}

// Validate reports why a Method that was put together by hand cannot be used.
func (m Method) Validate() error {
	if int(m.Algorithm) >= len(algorithms) {
		return fmt.Errorf("unknown compression algorithm id %d", uint8(m.Algorithm))
	}
	switch c := algorithms[m.Algorithm]; {
	case m.Algorithm == None && m.Level != 0:
		return errors.New("none does not take a level")
	case m.Level < c.minLevel || m.Level > c.maxLevel:
		return fmt.Errorf("%s takes a level from %d to %d, not %d", c.name, c.minLevel, c.maxLevel, m.Level)
	case m.Long && m.Algorithm != Zstd:
		return fmt.Errorf("%s does not take the option long", c.name)
	}
	return nil
}

// String returns the shortest text that [ParseMethod] reads back as m.
func (m Method) String() string {
	switch {
	case m.Long && m.Level != 0:
		return fmt.Sprintf("%s:level=%d,long", m.Algorithm, m.Level)
	case m.Long:
		return m.Algorithm.String() + ":long"
	case m.Level != 0:
		return fmt.Sprintf("%s:%d", m.Algorithm, m.Level)
	}
	return m.Algorithm.String()
}
