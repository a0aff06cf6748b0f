package pgwire_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// A table is rows of values in text. A nil value is NULL.
type table [][][]byte

// orders returns rows with a column of each common kind, and now and then an odd value.
func orders(seed uint64, count int) table {
	r := rand.New(rand.NewPCG(seed, 2))
	statuses := []string{"new", "paid", "shipped", "returned"}
	id := r.IntN(1_000_000)
	rows := make(table, count)
	for i := range rows {
		rows[i] = [][]byte{
			fmt.Append(nil, id+i),
			time.Unix(int64(1e9+id+37*i), 0).UTC().AppendFormat(nil, time.DateTime),
			fmt.Appendf(nil, "%d.%02d", r.IntN(500), r.IntN(100)),
			[]byte(statuses[r.IntN(len(statuses))]),
			fmt.Appendf(nil, "user%d@example.com", r.IntN(5000)),
			fmt.Appendf(nil, `{"items": %d, "gift": %t}`, r.IntN(9), r.IntN(8) == 0),
		}
		if r.IntN(20) == 0 {
			odd := [][]byte{nil, {}, []byte("-0"), []byte("007"), []byte("NaN")}
			rows[i][r.IntN(len(rows[i]))] = odd[r.IntN(len(odd))]
		}
	}
	return rows
}

func (t table) dataRows() (stream []byte) {
	for _, values := range t {
		stream, _ = (&pgproto3.DataRow{Values: values}).Encode(stream)
	}
	return stream
}

// copyData returns the rows as text COPY, in messages of the given size, or one for each line.
func (t table) copyData(size int) (stream []byte) {
	var lines [][]byte
	for _, values := range t {
		values = slices.Clone(values)
		for i, value := range values {
			if value == nil {
				values[i] = []byte(`\N`)
			}
		}
		lines = append(lines, append(bytes.Join(values, []byte("\t")), '\n'))
	}
	if size > 0 {
		lines = slices.Collect(slices.Chunk(slices.Concat(lines...), size))
	}
	for _, line := range lines {
		stream = append(stream, copyData(line)...)
	}
	return stream
}
