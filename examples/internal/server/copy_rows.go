package server

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

var errRowTooLong = errorf(badCopyFileFormat, "row is longer than %d bytes", maxMessage)

// newRowReader returns a function that yields each row's fields, nil for NULL, and then io.EOF.
func newRowReader(stream io.Reader, format int16) func() ([][]byte, error) {
	r := bufio.NewReader(stream)
	if format == pgproto3.TextFormat {
		return func() ([][]byte, error) { return readTextRow(r) }
	}
	started := false
	return func() ([][]byte, error) {
		if !started {
			started = true
			if err := readBinaryHeader(r); err != nil {
				return nil, err
			}
		}
		return readBinaryRow(r)
	}
}

func readTextRow(r *bufio.Reader) ([][]byte, error) {
	line, err := readLine(r)
	if err != nil {
		return nil, err
	}
	if string(line) == `\.` {
		return nil, io.EOF
	}
	fields := bytes.Split(line, []byte("\t"))
	for i, field := range fields {
		fields[i] = unescape(field)
	}
	return fields, nil
}

func readLine(r *bufio.Reader) ([]byte, error) {
	var line []byte
	for len(line) <= maxMessage {
		part, err := r.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case err == nil, errors.Is(err, io.EOF) && len(line) > 0:
			return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
	return nil, errRowTooLong
}

func unescape(field []byte) []byte {
	if string(field) == `\N` {
		return nil
	}
	text := make([]byte, 0, len(field))
	for len(field) > 0 {
		c := field[0]
		n := 1
		if c == '\\' && len(field) > 1 {
			c, n = escapedByte(field[1:])
			n++
		}
		text = append(text, c)
		field = field[n:]
	}
	return text
}

// escapedByte decodes what follows a backslash, and returns how many bytes that took.
func escapedByte(escape []byte) (byte, int) {
	if i := strings.IndexByte(copyEscapes, escape[0]); i >= 0 {
		return copySpecial[i], 1
	}
	start := 0
	base := 8 // \7, \77, \777
	if escape[0] == 'x' {
		start = 1
		base = 16 // \xF, \xFF
	}
	for end := min(3, len(escape)); end > start; end-- {
		if n, err := strconv.ParseUint(string(escape[start:end]), base, 16); err == nil {
			return byte(n), end
		}
	}
	return escape[0], 1
}

func readBinaryHeader(r io.Reader) error {
	header, err := readExactly(r, len(binaryCopyHeader))
	if err == nil && string(header) != binaryCopyHeader {
		return errorf(badCopyFileFormat, "COPY file header not recognized")
	}
	return err
}

func readBinaryRow(r *bufio.Reader) ([][]byte, error) {
	if _, err := r.Peek(1); err != nil { // pgx sends no trailer
		return nil, err
	}
	head, err := readExactly(r, 2)
	if err != nil {
		return nil, err
	}
	count := binary.BigEndian.Uint16(head)
	if int16(count) == -1 {
		return nil, io.EOF
	}
	fields := make([][]byte, count)
	room := maxMessage
	for i := range fields {
		fields[i], err = readBinaryField(r, room)
		if err != nil {
			return nil, err
		}
		room -= len(fields[i])
	}
	return fields, nil
}

func readBinaryField(r io.Reader, room int) ([]byte, error) {
	head, err := readExactly(r, 4)
	if err != nil {
		return nil, err
	}
	switch size := binary.BigEndian.Uint32(head); {
	case int32(size) == -1:
		return nil, nil
	case size > uint32(room):
		return nil, errRowTooLong
	default:
		return readExactly(r, int(size))
	}
}

func readExactly(r io.Reader, n int) ([]byte, error) {
	data := make([]byte, n)
	_, err := io.ReadFull(r, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errorf(badCopyFileFormat, "unexpected end of COPY data")
	}
	return data, err
}
