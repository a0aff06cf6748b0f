package server

import (
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgpress/pgpress/examples/internal/sqlite"
)

// unspecifiedOID stands for a type that is not known before the statement runs: SQLite gives an
// expression none. Such values travel as text, and drivers convert them to what the caller asks for.
const unspecifiedOID = 0

const maxScale = 1000 // as in PostgreSQL

// oidByName maps type names; any other is text. All of SQLite's numbers have 64 bits.
var oidByName = map[string]uint32{
	"int": pgtype.Int8OID, "integer": pgtype.Int8OID, "smallint": pgtype.Int8OID, "bigint": pgtype.Int8OID,
	"int2": pgtype.Int8OID, "int4": pgtype.Int8OID, "int8": pgtype.Int8OID,
	"real": pgtype.Float8OID, "double": pgtype.Float8OID, "double precision": pgtype.Float8OID,
	"float": pgtype.Float8OID, "float4": pgtype.Float8OID, "float8": pgtype.Float8OID,
	"numeric": pgtype.NumericOID, "decimal": pgtype.NumericOID,
	"bool": pgtype.BoolOID, "boolean": pgtype.BoolOID,
	"bytea": pgtype.ByteaOID, "blob": pgtype.ByteaOID,
	"timestamp": pgtype.TimestampOID, "datetime": pgtype.TimestampOID,
	"text": pgtype.TextOID, "varchar": pgtype.TextOID,
}

type column struct {
	name  string
	oid   uint32
	scale int // digits after the point in a numeric(p,s); -1 for as many as needed
}

func declaredColumns(cursor *sqlite.Stmt) []column {
	columns := make([]column, cursor.Columns())
	for i := range columns {
		columns[i] = newColumn(cursor.Name(i), cursor.DeclaredType(i))
	}
	return columns
}

func newColumn(name, declaredType string) column {
	c := column{name: name, oid: unspecifiedOID, scale: -1}
	typeName, modifiers, _ := strings.Cut(strings.ToLower(declaredType), "(")
	if oid, ok := oidByName[strings.TrimSpace(typeName)]; ok {
		c.oid = oid
	} else if typeName != "" {
		c.oid = pgtype.TextOID
	}
	_, digits, _ := strings.Cut(modifiers, ",")
	if scale, err := strconv.Atoi(strings.Trim(digits, " )")); err == nil && c.oid == pgtype.NumericOID {
		c.scale = min(scale, maxScale)
	}
	return c
}

// withValueTypes gives each expression among columns the type of its value in the cursor's row.
func withValueTypes(columns []column, cursor *sqlite.Stmt) []column {
	for i := range columns {
		if columns[i].oid != unspecifiedOID {
			continue
		}
		switch cursor.Kind(i) {
		case sqlite.Integer:
			columns[i].oid = pgtype.Int8OID
		case sqlite.Float:
			columns[i].oid = pgtype.Float8OID
		case sqlite.Blob:
			columns[i].oid = pgtype.ByteaOID
		case sqlite.Text, sqlite.Null:
			columns[i].oid = pgtype.TextOID
		}
	}
	return columns
}

// rowDescription describes columns, in text format if formats is nil.
func rowDescription(columns []column, formats []int16) pgproto3.BackendMessage {
	if len(columns) == 0 {
		return &pgproto3.NoData{}
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, c := range columns {
		fields[i] = pgproto3.FieldDescription{Name: []byte(c.name), DataTypeOID: c.oid, DataTypeSize: typeSize(c.oid), TypeModifier: -1}
		if formats != nil {
			fields[i].Format = formats[i]
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
}

func typeSize(oid uint32) int16 {
	switch oid {
	case pgtype.BoolOID:
		return 1
	case pgtype.Int8OID, pgtype.Float8OID, pgtype.TimestampOID:
		return 8
	}
	return -1
}
