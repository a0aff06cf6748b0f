package compress

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pgpress/pgpress/internal/value"
)

// A Method is an algorithm with its details. The zero Method is "none".
type Method struct {
	Algorithm Algorithm
	// Level is on the C library's scale. Zero is the algorithm's default.
	Level int
	// Long widens zstd's window to 128 MiB, or as far as the Encoder's MaxWindow
	// permits: on a server, pgpress.max_window.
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
	if m.Level == codecs[algorithm].defaultLevel {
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
	case !codecs[m.Algorithm].takesLong:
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
	c := codecs[m.Algorithm]
	switch {
	case c == nil:
		_, err := m.Algorithm.codec()
		return err
	case m.Algorithm == None && m.Level != 0:
		return errors.New("none does not take a level")
	case m.Level < c.minLevel || m.Level > c.maxLevel:
		return fmt.Errorf("%s takes a level from %d to %d, not %d", c.name, c.minLevel, c.maxLevel, m.Level)
	case m.Long && !c.takesLong:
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
