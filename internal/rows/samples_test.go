package rows

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"

	"github.com/pgpress/pgpress/internal/testkit/sample"
	"github.com/pgpress/pgpress/internal/wire"
)

// A format turns rows into messages.
type format struct {
	name string
	// start comes before the first row.
	start   string
	message byte
	row     func(fields [][]byte) []byte
}

func tuple(fields [][]byte) []byte {
	out := binary.BigEndian.AppendUint16(nil, uint16(len(fields)))
	for _, field := range fields {
		length := uint32(len(field))
		if field == nil {
			length = nullLength
		}
		out = append(binary.BigEndian.AppendUint32(out, length), field...)
	}
	return out
}

func joinLine(fields [][]byte, delimiter string, spell func([]byte) []byte) []byte {
	spelled := make([][]byte, len(fields))
	for i, field := range fields {
		spelled[i] = spell(field)
	}
	return append(bytes.Join(spelled, []byte(delimiter)), '\n')
}

func textLine(fields [][]byte) []byte {
	return joinLine(fields, "\t", func(field []byte) []byte {
		if field == nil {
			return []byte(`\N`)
		}
		return field
	})
}

func csvLine(fields [][]byte) []byte {
	return joinLine(fields, ",", func(field []byte) []byte {
		if bytes.ContainsAny(field, ",\"\n") {
			return sample.Text(`"%s"`, bytes.ReplaceAll(field, []byte(`"`), []byte(`""`)))
		}
		return field
	})
}

var (
	dataRows   = format{"rows", "", wire.DataRow, tuple}
	textCopy   = format{"text", "", wire.CopyData, textLine}
	csvCopy    = format{"csv", "", wire.CopyData, csvLine}
	binaryCopy = format{"binary", binaryHeader, wire.CopyData, tuple}
	formats    = []format{dataRows, textCopy, csvCopy, binaryCopy}
)

// messages returns a message for each of so many rows.
func (f format) messages(seed uint64, rows int, columns ...sample.Generator) (out []byte) {
	r := rand.New(rand.NewPCG(seed, 1))
	fields := make([][]byte, len(columns))
	for i := range rows {
		for column, value := range columns {
			fields[column] = value(r, i)
		}
		body := f.row(fields)
		if i == 0 {
			body = append([]byte(f.start), body...)
		}
		out = wire.Append(out, f.message, body)
	}
	return out
}

// allColumns returns the samples that the format can carry.
func (f format) allColumns() (columns []sample.Generator) {
	for _, s := range sample.Columns {
		if !s.IsBinary || f.name == dataRows.name || f.name == binaryCopy.name {
			columns = append(columns, s.Value)
		}
	}
	return columns
}
