package numbers

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const tables, tableRows = 8, 512

// A fields says whether a column is of the same field as the one before it.
type fields uint8

const (
	oneField fields = iota
	ownFields
)

// roundTrip writes and reads columns side by side. It returns the bits that
// a number of the last column takes, and the model that it ends with.
func roundTrip(t *testing.T, f fields, columns ...[]int64) (float64, model) {
	t.Helper()
	w, r := new(Writer), new(Reader)
	w.Restart(MaxSpan)
	r.Restart(MaxSpan)
	written, read := make([]Sequence, len(columns)), make([]Sequence, len(columns))
	bits, last := 0, 0
	for from := 0; from < len(columns[0]); from += tableRows {
		w.Begin()
		w.BeginTable(tableRows, false)
		for i, column := range columns {
			if f == ownFields {
				w.BeginField()
			}
			last = w.Written()
			written[i].Shared = true
			written[i].Write(w, column[from:][:tableRows], w.TableRows())
		}
		bits += w.Written() - last
		r.Begin(w.End())
		r.BeginTable(tableRows, false)
		for i, column := range columns {
			got := make([]int64, tableRows)
			if read[i].Read(r, got, r.TableRows()); !slices.Equal(got, column[from:][:tableRows]) {
				t.Fatalf("column %d differs after row %d, with the error %v", i, from, r.Err())
			}
		}
		if err := r.End(); err != nil {
			t.Fatal(err)
		}
	}
	return float64(bits) / float64(len(columns[0])), written[len(columns)-1].model
}

func generate(number func(r *rand.Rand, i int64) int64) []int64 {
	r := rand.New(rand.NewPCG(1, 1))
	numbers := make([]int64, tables*tableRows)
	for i := range numbers {
		numbers[i] = number(r, int64(i))
	}
	return numbers
}

// scatter maps a small number to a large one that looks random.
func scatter(n int64) int64 { return int64(rand.NewPCG(uint64(n), 0).Uint64() >> 24) }

func TestEachRuleIsFoundWhereItFits(t *testing.T) {
	keys := generate(func(r *rand.Rand, _ int64) int64 { return r.Int64N(50) })
	wide := generate(func(_ *rand.Rand, i int64) int64 { return scatter(i) })
	for name, c := range map[string]struct {
		rule   rule
		bits   float64 // the most for a number
		source []int64
		number func(r *rand.Rand, i int64) int64
	}{
		"a serial":              {delta, 0.1, wide, func(_ *rand.Rand, i int64) int64 { return 7 * i }},
		"a serial that wraps":   {delta, 0.1, wide, func(_ *rand.Rand, i int64) int64 { return math.MaxInt64 - 1000 + i }},
		"noise around a level":  {absolute, 8.8, wide, func(r *rand.Rand, _ int64) int64 { return 1e9 + r.Int64N(256) }},
		"multiples":             {absolute, 8.8, wide, func(r *rand.Rand, _ int64) int64 { return 3600 * r.Int64N(256) }},
		"a cycle":               {successor, 1.5, wide, func(_ *rand.Rand, i int64) int64 { return scatter(i % 37) }},
		"what a key determines": {keyed, 1.5, keys, func(_ *rand.Rand, i int64) int64 { return scatter(keys[i]) }},
		"near another part":     {offset, 2.4, wide, func(r *rand.Rand, i int64) int64 { return wide[i] + r.Int64N(4) }},
	} {
		t.Run(name, func(t *testing.T) {
			if bits, m := roundTrip(t, oneField, c.source, generate(c.number)); m.rule != c.rule || bits > c.bits {
				t.Errorf("rule %d takes %.2f bits, want rule %d and at most %.2f", m.rule, bits, c.rule, c.bits)
			}
		})
	}
}

func TestFewScatteredNumbersGetADictionary(t *testing.T) {
	numbers := generate(func(r *rand.Rand, _ int64) int64 { return scatter(r.Int64N(16)) })
	if bits, m := roundTrip(t, oneField, numbers); !m.byID || bits > 4.5 {
		t.Errorf("one of 16 numbers takes %.2f bits, with the model %+v", bits, m)
	}
}

func TestAFieldIsNoCheaperForEqualingAnother(t *testing.T) {
	secret := generate(func(_ *rand.Rand, i int64) int64 { return scatter(i) })
	other := generate(func(_ *rand.Rand, i int64) int64 { return scatter(-i) })
	right, _ := roundTrip(t, ownFields, secret, secret)
	wrong, _ := roundTrip(t, ownFields, other, secret)
	if right != wrong {
		t.Errorf("a number takes %.2f bits beside its equal, and %.2f beside another", right, wrong)
	}
}

func TestIDsAreReadAgainstTheirDictionary(t *testing.T) {
	const entries = 3
	ids := []int64{2, 3, 0, 3, 4, 1, Unkept, 4}
	read := func(size int) (got, added []int64, err error) {
		w, r := new(Writer), new(Reader)
		w.Restart(MinSpan)
		w.Begin()
		w.BeginTable(len(ids), false)
		new(IDs).Write(w, ids, w.TableRows(), entries)
		r.Restart(MinSpan)
		r.Begin(w.End())
		r.BeginTable(len(ids), false)
		got = make([]int64, len(ids))
		added = new(IDs).Read(r, got, r.TableRows(), size, size+2)
		return got, added, r.End()
	}
	if got, added, err := read(entries); err != nil || !slices.Equal(got, ids) || !slices.Equal(added, []int64{1, 4, 6}) {
		t.Errorf("got the ids %v, of which those at %v are new, and the error %v", got, added, err)
	}
	if _, _, err := read(0); err == nil || !strings.Contains(err.Error(), "not in its dictionary") {
		t.Errorf("with an empty dictionary, got %v", err)
	}
}
