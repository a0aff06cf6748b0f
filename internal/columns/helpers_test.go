package columns

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/pgpress/pgpress/internal/testkit/sample"
)

// failer is what *testing.T and *rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A part is some whole rows of one of a stream's tables. A nil value is NULL.
type part struct {
	table, width int
	values       [][]byte
}

// A batch is the parts that a Writer takes between Begin and Finish.
type batch []part

// generate returns so many rows, as a part of table 0.
func generate(seed uint64, rows int, columns ...sample.Generator) part {
	r := rand.New(rand.NewPCG(seed, 1))
	p := part{width: len(columns)}
	for i := range rows {
		for _, value := range columns {
			p.values = append(p.values, value(r, i))
		}
	}
	return p
}

// sizeOf returns about what values take in a message.
func sizeOf(values [][]byte) (size int) {
	for _, v := range values {
		size += 4 + len(v)
	}
	return size
}

// cut returns batches of whole rows, each of at most size bytes or else of one row.
func (p part) cut(size int) (batches []batch) {
	for rest := p.values; len(rest) > 0; {
		end, total := p.width, sizeOf(rest[:p.width])
		for ; end < len(rest); end += p.width {
			if total += sizeOf(rest[end:][:p.width]); total > size {
				break
			}
		}
		batches = append(batches, batch{{p.table, p.width, rest[:end]}})
		rest = rest[end:]
	}
	return batches
}

const maxTestTables = 4

// An encoder is a minimal caller of a Writer. Before the cells of each Encode it writes a 1 bit
// and the counts for the table, the width and the rows. A 0 bit ends the batch.
type encoder struct {
	Writer
	tables [maxTestTables]Table
	cells  []Cell
	effort Effort
}

func (e *encoder) append(t failer, dst []byte, b batch) []byte {
	size := 0
	for _, p := range b {
		size += sizeOf(p.values)
	}
	e.Begin(size, e.effort)
	if e.NeedsRestart() {
		e.Restart(sizeOf(b[0].values)*b[0].width/len(b[0].values), b[0].width)
	}
	for _, p := range b {
		for values := range slices.Chunk(p.values, e.MaxRows(p.width)*p.width) {
			e.cells = e.cells[:0]
			for _, v := range values {
				cell := Null
				if v != nil {
					cell = e.Add(v)
				}
				e.cells = append(e.cells, cell)
			}
			e.Bool(true)
			e.Count(p.table)
			e.Count(p.width)
			e.Count(len(values) / p.width)
			e.tables[p.table].Encode(&e.Writer, e.cells, p.width, 0)
		}
	}
	e.Bool(false)
	dst, err := e.Finish(dst)
	if err != nil {
		t.Fatalf("Finish: %v", err)
	}
	return dst
}

// encode returns the bytes of each batch, and resets the encoder.
func (e *encoder) encode(t failer, batches []batch) (encoded [][]byte) {
	defer e.Reset()
	for _, b := range batches {
		encoded = append(encoded, e.append(t, nil, b))
	}
	return encoded
}

// decode returns the values of all batches of an encoder.
func decode(r *Reader, encoded [][]byte) (values [][]byte, err error) {
	defer r.Reset()
	var tables [maxTestTables]Table
	for _, b := range encoded {
		if _, err := r.Open(b); err != nil {
			return values, err
		}
		for room := MaxBatch; r.Bool() && r.Err() == nil; {
			table, width := r.Count("the table", maxTestTables-1), r.Count("the width", MaxWidth)
			cells := make([]Cell, width*r.Count("the count of rows", r.MaxRows(width)))
			size, _ := tables[table].Decode(r, cells, width, 0)
			if room -= size + len(cells); room < 0 {
				r.Fail("the batch yields too much")
			}
			for i := 0; i < len(cells) && r.Err() == nil; i++ {
				var v []byte
				if !cells[i].IsNull() {
					v = append([]byte{}, r.Arena()[cells[i].Start():][:cells[i].Size()]...)
				}
				values = append(values, v)
			}
		}
		if err := r.Close(); err != nil {
			return values, err
		}
	}
	return values, nil
}

// framing is about what a batch costs on the wire besides its bytes.
const framing = 8

// roundTrip checks that each value comes back, and returns the size on the wire.
func (e *encoder) roundTrip(t failer, batches []batch) (size int) {
	t.Helper()
	encoded := e.encode(t, batches)
	got, err := decode(new(Reader), encoded)
	if err != nil {
		t.Fatalf("after %d values: %v", len(got), err)
	}
	for i, b := range batches {
		for _, p := range b {
			for j, want := range p.values {
				if !bytes.Equal(got[j], want) || (got[j] == nil) != (want == nil) {
					t.Fatalf("batch %d, value %d:\n got %.80q\nwant %.80q", i, j, got[j], want)
				}
			}
			got = got[len(p.values):]
		}
		size += framing + len(encoded[i])
	}
	return size
}

func roundTrip(t failer, batches []batch) int {
	t.Helper()
	return new(encoder).roundTrip(t, batches)
}

// without returns the size on the wire if a coding is left out.
func without(t failer, coding string, batches []batch) int {
	e := new(encoder)
	e.w.Without(coding)
	return e.roundTrip(t, batches)
}
