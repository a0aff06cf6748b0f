package coding

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgpress/pgpress/internal/columns/numbers"
	"github.com/pgpress/pgpress/internal/columns/text"
	samples "github.com/pgpress/pgpress/internal/testkit/sample"
)

const tableRows = numbers.MaxSpan

// roundTrip writes and reads a Field, with one table in each batch, and returns the size.
func roundTrip(t *testing.T, values [][]byte, without ...string) (size int) {
	t.Helper()
	w, r := new(Writer), new(Reader)
	w.Without(without...)
	w.Restart(tableRows)
	r.Restart(tableRows)
	var written, read Field
	longest := slices.MaxFunc(values, func(a, b []byte) int { return len(a) - len(b) })
	for table := range slices.Chunk(values, min(tableRows, MaxTable/len(longest))) {
		w.Begin()
		w.BeginTable(len(table), false)
		written.Encode(w, add(w, table))
		flags, stream := w.End()
		sections := w.Text.Finish(nil, text.Effort{})
		size += len(flags) + len(stream) + len(sections)

		if err := r.Begin(flags, stream, sections); err != nil {
			t.Fatal(err)
		}
		r.BeginTable(len(table), false)
		got := make([]Value, len(table))
		for i := range got {
			got[i] = Null(r.Row(i))
		}
		read.Decode(r, got)
		if err := r.End(); err != nil {
			t.Fatal(err)
		}
		for i, want := range table {
			if got[i].IsNull() != (want == nil) || !bytes.Equal(r.Bytes(got[i]), want) {
				t.Fatalf("got %.80q, want %.80q", r.Bytes(got[i]), want)
			}
		}
	}
	return size
}

// add copies a table's values into the Arena.
func add(w *Writer, table [][]byte) []Value {
	values := make([]Value, len(table))
	for i, p := range table {
		values[i] = Null(w.Row(i))
		if p != nil {
			buf, at := w.extend(len(p))
			values[i] = NewValue(at, at+copy(buf[at:], p), w.Row(i))
		}
	}
	return values
}

func generate(rows int, value samples.Generator) [][]byte {
	r := rand.New(rand.NewPCG(1, 1))
	values := make([][]byte, rows)
	for i := range values {
		values[i] = value(r, i)
	}
	return values
}

func TestEveryCodingSavesBytes(t *testing.T) {
	t.Parallel()
	for _, k := range kinds[:verbatimID] {
		t.Run(k.name, func(t *testing.T) {
			i := slices.IndexFunc(samples.Columns, func(c samples.Column) bool { return c.Coding == k.name })
			if i < 0 {
				t.Fatal("no sample column needs it")
			}
			values := generate(4*tableRows, samples.Columns[i].Value)
			if with, without := roundTrip(t, values), roundTrip(t, values, k.name); with >= without {
				t.Errorf("%s takes %d bytes with it, and %d without", samples.Columns[i].Name, with, without)
			}
		})
	}
}

func TestEachSampleComesBackAmongLookAlikes(t *testing.T) {
	t.Parallel()
	for _, s := range samples.Columns {
		t.Run(s.Name, func(t *testing.T) {
			// The first table is clean, so that it settles the coding.
			clean := generate(tableRows, s.Value)
			mixed := generate(16*len(samples.LookAlikes), func(r *rand.Rand, i int) []byte {
				switch i % 16 {
				case 0:
					return []byte(samples.LookAlikes[i/16])
				case 8:
					return samples.Damaged(r, s.Value(r, i))
				}
				return s.Value(r, i)
			})
			roundTrip(t, append(clean, mixed...))
		})
	}
}

func TestAColumnThatChangesKindGetsAnotherCoding(t *testing.T) {
	const spareBits = 3 // for each value, as a dictionary stays in front of the new coding
	serials := generate(4*tableRows, func(_ *rand.Rand, i int) []byte { return samples.Text("%d", i) })
	words := generate(4*tableRows, func(r *rand.Rand, _ int) []byte { return []byte(samples.Word(r.IntN(32))) })
	for _, pair := range [][2][][]byte{{serials, words}, {words, serials}} {
		// The first tables of the new kind may go by before the change is noticed.
		cost := func(before [][]byte) int {
			return roundTrip(t, slices.Concat(before, pair[1])) - roundTrip(t, slices.Concat(before, pair[1][:2*tableRows]))
		}
		if after, alone := cost(pair[0]), cost(nil); 8*(after-alone) > spareBits*2*tableRows {
			t.Errorf("values like %q take %d bytes after others, and %d alone", pair[1][0], after, alone)
		}
	}
}
