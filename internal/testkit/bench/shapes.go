//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// A shape is a table that is made up to be awkward for a compressor of columns.
type shape struct {
	name    string
	columns int
	// value returns a field. It is nil for NULL, and holds nothing that COPY escapes.
	value func(random *rand.Rand, column int) []byte
}

var awkwardShapes = []shape{
	{name: "1,600 sparse columns", columns: 1600, value: func(random *rand.Rand, _ int) []byte {
		if random.IntN(50) > 0 {
			return nil
		}
		return fmt.Append(nil, random.IntN(1e6))
	}},
	{name: "1,600 columns of digits", columns: 1600, value: oneDigit},
	{name: "1,600 mixed columns", columns: 1600, value: func(random *rand.Rand, column int) []byte {
		return valueOfKind(random, column%valueKinds)
	}},
	{name: "200 integer columns", columns: 200, value: func(random *rand.Rand, column int) []byte {
		return fmt.Append(nil, random.IntN(10<<(column%16)))
	}},
	{name: "one column of digits", columns: 1, value: oneDigit},
	{name: "nothing but NULL", columns: 20, value: func(*rand.Rand, int) []byte { return nil }},
	{name: "another type in each row", columns: 10, value: func(random *rand.Rand, _ int) []byte {
		return valueOfKind(random, random.IntN(valueKinds))
	}},
	{name: "JSON with unique keys", columns: 1, value: func(random *rand.Rand, _ int) []byte {
		return list(20, "{", ", ", "}", func() string { return fmt.Sprintf(`"%s": %d`, letters(random, 6), random.IntN(100)) })
	}},
	{name: "deeply nested JSON", columns: 1, value: func(random *rand.Rand, _ int) []byte {
		depth := 1 + random.IntN(200)
		return fmt.Append(nil, strings.Repeat(`{"a": [`, depth), random.IntN(100), strings.Repeat("]}", depth))
	}},
	{name: "long arrays of digits", columns: 1, value: func(random *rand.Rand, _ int) []byte {
		return list(1+random.IntN(20_000), "{", ",", "}", func() string { return string(oneDigit(random, 0)) })
	}},
	{name: "digits among letters", columns: 2, value: func(random *rand.Rand, _ int) []byte {
		return list(1+random.IntN(60), "", "", "", func() string { return fmt.Sprint(letters(random, 1), random.IntN(100)) })
	}},
	{name: "random words", columns: 10, value: func(random *rand.Rand, _ int) []byte {
		return []byte(letters(random, 1+random.IntN(12)))
	}},
	{name: "values of 1 MB", columns: 1, value: func(random *rand.Rand, _ int) []byte {
		return list(150_000, "", " ", "", func() string { return fmt.Sprint(random.IntN(1e6)) })
	}},
}

func oneDigit(random *rand.Rand, _ int) []byte { return fmt.Append(nil, random.IntN(10)) }

const valueKinds = 6

func valueOfKind(random *rand.Rand, kind int) []byte {
	switch kind {
	case 0:
		return fmt.Append(nil, random.IntN(1e5))
	case 1:
		return fmt.Append(nil, random.NormFloat64())
	case 2:
		return fmt.Appendf(nil, "2026-01-%02d %02d:00:00", 1+random.IntN(28), random.IntN(24))
	case 3:
		return fmt.Appendf(nil, "%016x", random.Uint64())
	case 4:
		return fmt.Appendf(nil, `{"id": %d}`, random.IntN(1000))
	default:
		return []byte(letters(random, 5))
	}
}

func letters(random *rand.Rand, n int) string {
	word := make([]byte, n)
	for i := range word {
		word[i] = 'a' + byte(random.IntN(26))
	}
	return string(word)
}

func list(n int, opening, separator, closing string, item func() string) []byte {
	items := make([]string, n)
	for i := range items {
		items[i] = item()
	}
	return []byte(opening + strings.Join(items, separator) + closing)
}

// result returns the reply to a SELECT, in which every column has the type text.
func (s shape) result() []byte {
	const textOID = 25
	var description pgproto3.RowDescription
	for i := range s.columns {
		field := pgproto3.FieldDescription{Name: fmt.Append(nil, "c", i), DataTypeOID: textOID, DataTypeSize: -1, TypeModifier: -1}
		description.Fields = append(description.Fields, field)
	}
	rows := s.rows(func(values [][]byte) pgproto3.Message { return &pgproto3.DataRow{Values: values} })
	return slices.Concat(encode(&description), rows, completion("SELECT"))
}

// copyOut returns the reply to a COPY TO.
func (s shape) copyOut() []byte {
	lines := s.rows(func(values [][]byte) pgproto3.Message {
		for i, value := range values {
			if value == nil {
				values[i] = []byte(`\N`)
			}
		}
		return &pgproto3.CopyData{Data: append(bytes.Join(values, []byte("\t")), '\n')}
	})
	start := encode(&pgproto3.CopyOutResponse{ColumnFormatCodes: make([]uint16, s.columns)})
	return slices.Concat(start, lines, encode(&pgproto3.CopyDone{}), completion("COPY"))
}

// rows returns a message for each row, 3 MB in all.
func (s shape) rows(message func(values [][]byte) pgproto3.Message) (stream []byte) {
	random := rand.New(rand.NewPCG(1, 2))
	for len(stream) < 3e6 {
		values := make([][]byte, s.columns)
		for i := range values {
			values[i] = s.value(random, i)
		}
		stream = get(message(values).Encode(stream))
	}
	return stream
}

// shapes looks for the data on which the default is slowest.
func (b *bench) shapes(r *report) {
	out := r.table("MB/s of plain bytes per core, and the default's bytes against data's:",
		"Shape", "Write", "data", "Ratio", "Read", "data", "Ratio", "Bytes")
	writing := slowest{speed: math.Inf(1)}
	reading := slowest{speed: math.Inf(1)}
	measure := func(name string, talk conversation) {
		size := talk.plainSize()
		costs := b.timeModes(talk, []mode{defaultMode, standardMode})
		share := ratio(wireSize(defaultMode, talk), wireSize(standardMode, talk))
		out.add(append(speedRow(name, size, costs[0], costs[1]), twoPlaces(share))...)
		writing.consider(name, megabytesPerSecond(size, costs[0].write))
		reading.consider(name, megabytesPerSecond(size, costs[0].read))
	}
	for _, s := range matching(awkwardShapes, b.options.only, func(s shape) string { return s.name }) {
		measure(s.name, download(s.result()))
		measure(s.name+", COPY", download(s.copyOut()))
	}
	r.check("MB/s of the slowest writer: "+writing.name, "%.0f", writing.speed, atLeast(40))
	r.check("MB/s of the slowest reader: "+reading.name, "%.0f", reading.speed, atLeast(40))
	b.sqlShapes(r)
}

// awkwardSQL has the start of a statement, and what follows again and again, with a random number.
var awkwardSQL = []struct{ name, start, item string }{
	{"rows of VALUES", "INSERT INTO t VALUES ", "(%d, 'paid', NULL, 1.5),"},
	{"an IN list", "SELECT 1 WHERE a IN (", "%d,"},
	{"a CASE chain", "UPDATE t SET a = CASE ", "WHEN id = %d THEN 'x' "},
	{"one INSERT again and again", "", "INSERT INTO t VALUES (%d, 'a');"},
	{"statements that all differ", "", "SELECT c%d FROM t;"},
	{"a sum", "SELECT ", "%d+"},
	{"open brackets", "INSERT INTO t VALUES ", "((((%d"},
	{"comments", "", "/* %d */"},
	{"one string", "SELECT '", "%d "},
}

func (b *bench) sqlShapes(r *report) {
	out := r.table("MB/s at which one Query is sent:", "SQL", "1 MB", "10 MB")
	writing, random := slowest{speed: math.Inf(1)}, rand.New(rand.NewPCG(1, 2))
	for _, s := range awkwardSQL {
		row := []string{s.name}
		for _, size := range []int{1e6, 10e6} {
			text := []byte(s.start)
			for len(text) < size {
				text = fmt.Appendf(text, s.item, random.IntN(1e6))
			}
			talk := exchange(string(text), completion("SELECT"))
			speed := megabytesPerSecond(size, b.timeModes(talk, []mode{defaultMode})[0].write)
			writing.consider(s.name, speed)
			row = append(row, commas(int(speed)))
		}
		out.add(row...)
	}
	r.check("MB/s of the slowest SQL: "+writing.name, "%.0f", writing.speed, atLeast(40))
}

type slowest struct {
	name  string
	speed float64
}

func (s *slowest) consider(name string, speed float64) {
	if speed < s.speed {
		*s = slowest{name: name, speed: speed}
	}
}

func speedRow(name string, size int, ours, baseline cost) []string {
	return []string{
		name,
		rate(size, ours.write), rate(size, baseline.write), twoPlaces(speedup(ours.write, baseline.write)),
		rate(size, ours.read), rate(size, baseline.read), twoPlaces(speedup(ours.read, baseline.read)),
	}
}
