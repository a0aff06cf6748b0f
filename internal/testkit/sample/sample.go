// Package sample generates columns of many kinds, for the tests of rows and columns.
package sample

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Generator makes the value of a column in row i. It returns nil for NULL.
type Generator func(r *rand.Rand, i int) []byte

// A Column is a kind of column.
type Column struct {
	Name string
	// Coding is the one that the column needs to be small.
	Coding string
	// Bits is the most that a value should take.
	Bits     float64
	IsBinary bool
	Value    Generator
}

// Text formats a value, which is not nil even if it is empty.
func Text(format string, args ...any) []byte { return fmt.Appendf([]byte{}, format, args...) }

// Pick returns one of the choices.
func Pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func bigEndian(fields ...any) []byte {
	var out []byte
	for _, field := range fields {
		out, _ = binary.Append(out, binary.BigEndian, field)
	}
	return out
}

// Noise returns n random bytes.
func Noise(r *rand.Rand, n int) []byte {
	out := make([]byte, n)
	for i := range out {
		out[i] = byte(r.Uint32())
	}
	return out
}

// printFloat spells a float as PostgreSQL does.
func printFloat(f float64) []byte {
	if f != 0 && math.Abs(f) < 1e-4 {
		return strconv.AppendFloat(nil, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(nil, f, 'f', -1, 64)
}

func moment(r *rand.Rand, i int) time.Time {
	return time.Date(2023, 12, 30, 0, 0, 0, 0, time.UTC).Add(time.Duration(4321*i+r.IntN(16)) * time.Second)
}

// Word returns the nth of endless words of random letters.
func Word(n int) string {
	r := rand.New(rand.NewPCG(uint64(n), 0))
	letters := make([]byte, 4+r.IntN(8))
	for i := range letters {
		letters[i] = 'a' + byte(r.IntN(26))
	}
	return string(letters)
}

// Repeat joins n elements.
func Repeat(n int, separator string, element func() []byte) []byte {
	elements := make([][]byte, n)
	for i := range elements {
		elements[i] = element()
	}
	return bytes.Join(elements, []byte(separator))
}

func line(r *rand.Rand) []byte {
	count := 8 + r.IntN(8)
	out := binary.LittleEndian.AppendUint32([]byte{1, 2, 0, 0, 0}, uint32(count))
	x, y := 1000000+r.IntN(1000), 500000+r.IntN(1000)
	for range count {
		x += r.IntN(16)
		y += r.IntN(16)
		out, _ = binary.Append(out, binary.LittleEndian, [2]float64{float64(x) / 1e4, float64(y) / 1e4})
	}
	return out
}

// embedding generates floats of half precision, all divided by one length.
func embedding(r *rand.Rand, _ int) []byte {
	length := 1 + r.Float32()
	return Text("[%s]", Repeat(64, ",", func() []byte {
		half := math.Float32frombits(math.Float32bits(float32(r.NormFloat64()/30)) &^ (1<<13 - 1))
		return strconv.AppendFloat(nil, float64(half/length), 'g', -1, 32)
	}))
}

// Document generates JSON with nested objects and arrays.
func Document(r *rand.Rand, i int) []byte {
	items := Repeat(1+r.IntN(3), ", ", func() []byte { return Text(`{"sku": "%s", "count": %d}`, Word(r.IntN(8)), r.IntN(4)) })
	return Text(`{"id": %d, "at": "%s", "v": 2, "os": "linux", "debug": false, "note": %s, "tags": [%d, %d], "items": [%s]}`,
		i, moment(r, i).Format(time.RFC3339), Pick(r, "null", `"late"`), r.IntN(4), r.IntN(4), items)
}

// Columns has at least one column for each coding.
var Columns = []Column{
	{"serial", "decimal", 0.3, false, func(_ *rand.Rand, i int) []byte { return Text("%d", 99990+i) }},
	{"signed", "decimal", 12.5, false, func(r *rand.Rand, _ int) []byte { return Text("%d", r.IntN(4096)-2048) }},
	{"long", "decimal", 9, false, func(r *rand.Rand, _ int) []byte { return Text("%d", 1e17+r.Int64N(256)*1e9) }},
	{"padded", "decimal", 14, false, func(r *rand.Rand, _ int) []byte { return Text("%05d", r.IntN(12000)) }},
	{"prices", "decimal", 14.5, false, func(r *rand.Rand, _ int) []byte { return Text("%.2f", float64(r.IntN(16384))/100) }},
	{"floats", "decimal", 14, false, func(r *rand.Rand, _ int) []byte { return printFloat(float64(r.IntN(4096)-2048) / 1e6) }},
	{"sums", "decimal", 15, false, func(r *rand.Rand, _ int) []byte { return printFloat(float64(r.IntN(4096))/100 + 10.1) }},
	{"scattered", "", 6, false, func(r *rand.Rand, _ int) []byte { return Text("%d", 1000003*r.IntN(16)*r.IntN(2)%77773) }},
	{"dates", "timestamp", 11, false, func(r *rand.Rand, _ int) []byte { return Text("%s", moment(r, 24*r.IntN(1024)).Format(time.DateOnly)) }},
	{"times", "timestamp", 6, false, func(r *rand.Rand, i int) []byte { return Text("%s+00", moment(r, i).Format(time.DateTime)) }},
	{"instants", "", 28, false, func(r *rand.Rand, i int) []byte {
		return Text("%s", moment(r, i).Add(time.Duration(r.IntN(1e9))).Format("2006-01-02T15:04:05.999999-05:30"))
	}},
	{"words", "dictionary", 7, false, func(r *rand.Rand, _ int) []byte { return Text("%s", Word(r.IntN(32))) }},
	{"runs", "", 1.5, false, func(_ *rand.Rand, i int) []byte { return Text("%s", Word(i/100)) }},
	{"cycle", "dictionary", 2, false, func(_ *rand.Rand, i int) []byte { return Text("%s", Word(i%37)) }},
	{"sparse", "", 3, false, func(r *rand.Rand, _ int) []byte {
		if r.IntN(10) > 0 {
			return nil
		}
		return Text("%d", r.IntN(1000))
	}},
	{"uuids", "hex", 129, false, func(r *rand.Rand, _ int) []byte {
		return Text("%x-%x-%x-%x-%x", Noise(r, 4), Noise(r, 2), Noise(r, 2), Noise(r, 2), Noise(r, 6))
	}},
	{"bytea", "hex", 97, false, func(r *rand.Rand, _ int) []byte { return Text(`\x%x`, Noise(r, 12)) }},
	{"emails", "affixes", 22, false, func(r *rand.Rand, _ int) []byte { return Text("user%d@example.com", r.IntN(1<<20)) }},
	{"addresses", "template", 27.5, false, func(r *rand.Rand, _ int) []byte {
		return Text("%d.%d.%d.%d", 10+r.IntN(2), r.IntN(256), r.IntN(256), r.IntN(256))
	}},
	{"vectors", "list", 170, false, func(r *rand.Rand, _ int) []byte {
		return Text("[%s]", Repeat(16, ",", func() []byte { return printFloat(float64(r.IntN(1024)-512) / 1e3) }))
	}},
	{"documents", "template", 36, false, Document},
	{"geometries", "array", 175, false, func(r *rand.Rand, _ int) []byte { return []byte(strings.ToUpper(hex.EncodeToString(line(r)))) }},
	{"prose", "", 160, false, func(r *rand.Rand, _ int) []byte {
		return Repeat(6, " ", func() []byte { return []byte(Word(r.IntN(64))) })
	}},
	{"sorted", "front", 45, false, func(_ *rand.Rand, i int) []byte { return Text("%s/%s/%s", Word(i/500), Word(i/10), Word(i)[:4]) }},
	{"int4", "integer", 11, true, func(r *rand.Rand, _ int) []byte { return bigEndian(int32(r.IntN(1024) - 512)) }},
	{"timestamptz", "integer", 6, true, func(r *rand.Rand, i int) []byte { return bigEndian(moment(r, i).UnixMicro()) }},
	{"float8", "float", 15, true, func(r *rand.Rand, _ int) []byte { return bigEndian(float64(r.IntN(8192))/100 + 0.1) }},
	{"float4", "", 28, true, func(r *rand.Rand, _ int) []byte { return bigEndian(float32(r.NormFloat64())) }},
	{"numeric", "numeric", 21, true, func(r *rand.Rand, _ int) []byte {
		return bigEndian([]uint16{2, 0, Pick[uint16](r, 0, 0x4000), 2, 1 + uint16(r.IntN(4096)), 100 + 100*uint16(r.IntN(99))})
	}},
	{"averages", "quotient", 16, false, func(r *rand.Rand, _ int) []byte { return Text("%.15g", float64(6000+r.IntN(4096))/300) }},
	{"once float4", "widened", 15, false, func(r *rand.Rand, _ int) []byte { return Text("%.6f", float32(float64(80000+r.IntN(16384))/100)) }},
	{"embeddings", "halves", 1000, false, embedding},
	{"chinese", "alphabet", 300, false, func(r *rand.Rand, _ int) []byte {
		return Repeat(30, "", func() []byte { return Text("%c", 0x4e00+67*r.IntN(1+r.IntN(300))) })
	}},
	{"int4 arrays", "elements", 170, true, func(r *rand.Rand, _ int) []byte {
		elements := Repeat(12, "", func() []byte { return bigEndian(int32(4), int32(r.IntN(4096))) })
		return bigEndian([]int32{1, 0, 23, 12, 1}, elements)
	}},
	{"blobs", "", 170, true, func(r *rand.Rand, _ int) []byte { return Noise(r, 12+r.IntN(16)) }},
}

// LookAlikes are values that a coding might take for its own, and get wrong.
var LookAlikes = strings.Split("|0|-0|-|+1|00|007|-007|0.|.5|-.5|0.0|-0.0|1.50|1.5.0|1e5|1e-5|1e-05|1.0e-05|1e+15|1E-05|"+
	"NaN|Infinity|-Infinity|0x10| 1|1 |1,0|99999999|100000000|-999|-1000|9999|10000|9223372036854775807|-9223372036854775808|"+
	"9223372036854775808|999999999999999999|0.000000000000000000000001|0.30000000000000004|0.30000000000000005|12345678.12345678|"+
	"2024-02-29|2023-02-29|2024-13-01|2024-00-10|2024-01-00|0000-01-01|9999-12-31 23:59:59+00|10000-01-01|0044-03-15 BC|"+
	"0044-03-15 12:00:00+00 BC|2024-01-01 24:00:00+00|2024-01-01 23:59:60+00|2024-01-01 00:60:00+00|2024-01-01 0::00:00+00|"+
	"2024-01-01 00:00:00.+00|2024-01-01 00:00:00.10+00|2024-01-01 00:00:00.1234567+00|2024-01-01T00:00:00+00|2024/01/01|infinity|"+
	"abcdef0|ABCDEF01|abcDEF01|\\x|\\xf|\\N|\\.|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1g|a0eebc99+9c0b-4ef8-bb6d-6bb9bd380a11|"+
	`[]|[|]|[,]|[1,,2]|[1, 2,3]|{}|{NULL}|[[1,2],[3]]|{"id": |{"id": }|{"id":1}|{"id": 1, "id": 1}|{"id": "\", "}|{"at": "|"|""|{"a": {"a": {|`+
	"user@example.com|user1@example.co|1.2.3|1.2.3.4.5|01.2.3.4|\xff\xfe|\xc3|日本語|\x00|\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00|"+
	"\x80\x00\x00\x00|\x7f\xc0\x00\x01|\x80\x00\x00\x00\x00\x00\x00\x00|\x7f\xf0\x00\x00\x00\x00\x00\x01|\x7f\xff\xff\xff\xff\xff\xff\xff|"+
	"\x00\x00\x00\x00\xc0\x00\x00\x00|\x00\x00\x00\x00\x40\x00\x00\x02|\x00\x01\x00\x00\x00\x00\x00\x02\x27\x10|"+
	"\x00\x02\x00\x00\x00\x00\x00\x02\x00\x01\x00\x00|\x00\x01\x7f\xff\x00\x00\x00\x02\x00\x01|\t|\n|,", "|")

// Related returns a key, two columns that follow from it, and a random walk.
func Related() []Generator {
	var key, walk int
	return []Generator{
		func(r *rand.Rand, i int) []byte {
			key = r.IntN(64)
			walk = 1000*min(i, 1)*(walk/1000) + 1000*r.IntN(4096)
			return Text("%d", key)
		},
		func(*rand.Rand, int) []byte { return Text("%s", Word(key)) },
		func(*rand.Rand, int) []byte { return Text("%d", key*key*key) },
		func(*rand.Rand, int) []byte { return Text("%d", walk) },
	}
}

// Joined returns a key with so many values, and columns of numbers that follow from it.
func Joined(keys, columns int) []Generator {
	var key int
	all := []Generator{func(r *rand.Rand, _ int) []byte {
		key = r.IntN(keys)
		return Text("%d", key)
	}}
	for column := range columns {
		all = append(all, func(*rand.Rand, int) []byte {
			return Text("%d", rand.NewPCG(uint64(key), uint64(column)).Uint64()%100_000)
		})
	}
	return all
}

// Damaged returns the value with one byte changed, added or removed.
func Damaged(r *rand.Rand, value []byte) []byte {
	at := r.IntN(len(value) + 1)
	replacement := Pick(r, "", "0", "9", "-", ".", ":", ",", `"`, "e", "F", "}", "\x00", "\xff")
	return slices.Concat([]byte{}, value[:at], []byte(replacement), value[min(at+r.IntN(2), len(value)):])
}

// WithOddValues puts look-alikes, damaged values and NULLs in one row out of so many.
func WithOddValues(value Generator, rarity int) Generator {
	return func(r *rand.Rand, i int) []byte {
		switch r.IntN(3 * rarity) {
		case 0:
			return []byte(Pick(r, LookAlikes...))
		case 1:
			return Damaged(r, value(r, i))
		case 2:
			return nil
		}
		return value(r, i)
	}
}
