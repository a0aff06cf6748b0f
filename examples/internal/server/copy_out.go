package server

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/examples/internal/sqlite"
)

// In text COPY, each byte of copySpecial is written as a backslash and the same byte of copyEscapes.
const (
	copySpecial = "\\\b\f\n\r\t\v"
	copyEscapes = `\bfnrtv`
)

// copyOut sends one CopyData per row, as PostgreSQL does.
func (s *session) copyOut(spec *copySpec) (rows int64, err error) {
	cursor, err := s.prepare(spec.query)
	if err != nil {
		return 0, err
	}
	defer cursor.Close()
	if cursor.Columns() == 0 {
		return 0, errorf(featureNotSupported, "COPY query must return rows")
	}
	more, err := cursor.Step()
	if err != nil {
		return 0, err
	}
	columns := declaredColumns(cursor)
	s.send(&pgproto3.CopyOutResponse{OverallFormat: byte(spec.format), ColumnFormatCodes: spec.formatCodes(len(columns))})

	var data []byte
	appendRow := func() ([]byte, error) { return s.appendCopyLine(data, cursor, columns), nil }
	if spec.format == pgproto3.BinaryFormat {
		formats := slices.Repeat([]int16{spec.format}, len(columns))
		data = []byte(binaryCopyHeader)
		appendRow = func() ([]byte, error) { return s.appendRow(data, cursor, columns, formats) }
	}
	for ; more && s.broken == nil; rows++ {
		data, err = appendRow()
		if err != nil {
			return rows, err
		}
		s.put('d', data)
		data = data[:0]
		more, err = cursor.Step()
		if err != nil {
			return rows, err
		}
	}
	if spec.format == pgproto3.BinaryFormat {
		s.put('d', append(data, 0xff, 0xff))
	}
	s.send(&pgproto3.CopyDone{})
	return rows, s.broken
}

func (s *session) appendCopyLine(line []byte, cursor *sqlite.Stmt, columns []column) []byte {
	for i := range columns {
		if i > 0 {
			line = append(line, '\t')
		}
		if cursor.Kind(i) == sqlite.Null {
			line = append(line, `\N`...)
			continue
		}
		s.codec.text = appendText(s.codec.text[:0], cursor, i, &columns[i])
		line = appendEscaped(line, s.codec.text)
	}
	return append(line, '\n')
}

func appendEscaped(line, text []byte) []byte {
	for _, c := range text {
		if c < ' ' || c == '\\' {
			if i := strings.IndexByte(copySpecial, c); i >= 0 {
				line = append(line, '\\')
				c = copyEscapes[i]
			}
		}
		line = append(line, c)
	}
	return line
}
