package server

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgpress/pgpress/examples/internal/sqlite"
)

const timestampLayout = "2006-01-02 15:04:05.999999"

var errEncoding = errorf(characterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`)

// codec converts between SQLite's values and PostgreSQL's formats. It knows the text format,
// and has pgtype translate between that and binary.
type codec struct {
	types *pgtype.Map
	text  []byte
}

func newCodec() *codec { return &codec{types: pgtype.NewMap()} }

// appendValue appends column i of the cursor's row, which is not NULL.
func (c *codec) appendValue(dst []byte, cursor *sqlite.Stmt, i int, col *column, format int16) ([]byte, error) {
	switch {
	case format == pgproto3.TextFormat || col.oid == pgtype.TextOID || col.oid == unspecifiedOID:
		return appendText(dst, cursor, i, col), nil
	case col.oid == pgtype.Int8OID && cursor.Kind(i) == sqlite.Integer:
		return binary.BigEndian.AppendUint64(dst, uint64(cursor.Int(i))), nil
	}
	c.text = appendText(c.text[:0], cursor, i, col)
	dst, err := c.translate(dst, col.oid, pgproto3.TextFormat, pgproto3.BinaryFormat, c.text)
	if err != nil {
		return nil, errorf(datatypeMismatch, "column %q holds a value that is not of its type: %v", col.name, err)
	}
	return dst, nil
}

func (c *codec) translate(dst []byte, oid uint32, from, to int16, data []byte) ([]byte, error) {
	typ, ok := c.types.TypeForOID(oid)
	if !ok {
		return nil, errors.New("unknown type")
	}
	value, err := typ.Codec.DecodeValue(c.types, oid, from, data)
	if err != nil {
		return nil, err
	}
	return c.types.Encode(oid, to, value, dst)
}

func appendText(dst []byte, cursor *sqlite.Stmt, i int, col *column) []byte {
	switch kind := cursor.Kind(i); {
	case kind == sqlite.Blob:
		return hex.AppendEncode(append(dst, `\x`...), cursor.Bytes(i))
	case kind == sqlite.Text:
		return appendStoredText(dst, cursor.Bytes(i), col.oid)
	case col.oid == pgtype.BoolOID:
		return append(dst, strconv.FormatBool(cursor.Float(i) != 0)[0])
	case kind == sqlite.Integer && col.scale <= 0:
		return strconv.AppendInt(dst, cursor.Int(i), 10)
	case math.IsInf(cursor.Float(i), 1):
		return append(dst, "Infinity"...)
	case math.IsInf(cursor.Float(i), -1):
		return append(dst, "-Infinity"...)
	default:
		return strconv.AppendFloat(dst, cursor.Float(i), 'f', col.scale, 64)
	}
}

// appendStoredText appends text as it is, unless it is another spelling of the column's type:
// SQLite stores a literal or an untyped parameter without looking at it.
func appendStoredText(dst, text []byte, oid uint32) []byte {
	switch {
	case oid == pgtype.ByteaOID && !bytes.HasPrefix(text, []byte(`\x`)):
		return hex.AppendEncode(append(dst, `\x`...), text)
	case oid == pgtype.BoolOID:
		if truth, err := strconv.ParseBool(string(text)); err == nil {
			return append(dst, strconv.FormatBool(truth)[0])
		}
	case oid == pgtype.TimestampOID && (len(text) != len(time.DateTime) || bytes.ContainsRune(text, 'T')):
		if timestamp, err := parseTimestamp(string(text)); err == nil {
			return append(dst, timestamp...)
		}
	}
	return append(dst, text...)
}

// decode returns what SQLite should store for a parameter or a field of COPY. nil data is NULL.
func (c *codec) decode(oid uint32, format int16, data []byte) (value any, err error) {
	if data == nil {
		return nil, nil
	}
	if format == pgproto3.BinaryFormat && oid != unspecifiedOID {
		data, err = c.translate([]byte{}, oid, pgproto3.BinaryFormat, pgproto3.TextFormat, data)
		if err != nil {
			return nil, errorf(dataException, "incorrect binary data for type %d: %v", oid, err)
		}
	}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, errEncoding
	}
	value, err = parseText(oid, string(data))
	if err != nil {
		typ, _ := c.types.TypeForOID(oid) // parseText refuses only types that pgtype knows
		return nil, errorf(invalidTextRepresentation, "invalid input syntax for type %s: %q", typ.Name, data)
	}
	return value, nil
}

func parseText(oid uint32, text string) (any, error) {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	case pgtype.NumericOID:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, nil
		}
		return strconv.ParseFloat(strings.TrimSpace(text), 64)
	case pgtype.Float4OID, pgtype.Float8OID:
		return strconv.ParseFloat(strings.TrimSpace(text), 64)
	case pgtype.BoolOID:
		truth, err := strconv.ParseBool(text)
		if truth {
			return int64(1), nil
		}
		return int64(0), err
	case pgtype.ByteaOID:
		if digits, ok := strings.CutPrefix(text, `\x`); ok {
			return hex.DecodeString(digits)
		}
		return []byte(text), nil
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return parseTimestamp(text)
	}
	return text, nil
}

// parseTimestamp returns an ISO timestamp in PostgreSQL's spelling, which sorts as text, in UTC.
func parseTimestamp(text string) (_ string, err error) {
	text = strings.Replace(text, "T", " ", 1)
	for _, layout := range []string{time.DateTime, time.DateTime + "Z07:00", time.DateTime + "Z07", time.DateOnly} {
		var t time.Time
		t, err = time.Parse(layout, text)
		if err == nil {
			return t.UTC().Format(timestampLayout), nil
		}
	}
	return "", err
}
