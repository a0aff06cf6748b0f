package columns

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/sample"
)

// A forger writes batches that no Table would.
type forger struct{ Writer }

// flags writes flags that have not been used before.
func (f *forger) flags(values ...bool) {
	for _, value := range values {
		f.Flag(new(Flag), value)
	}
}

// table begins a table with one column, up to the coding.
func (f *forger) table() {
	f.Bool(true)
	f.Count(0)
	f.Count(1)
	f.Count(1)
	f.flags(false) // no NULL
}

// coding begins a column's first run, with the coding's id and parameters.
func (f *forger) coding(id uint64, parameters func()) {
	f.Bits(id, 5)
	parameters()
	f.flags(false) // no exceptions
}

// number writes a sequence of one number.
func (f *forger) number(n int64) {
	f.Bool(false)
	f.Int(n)
}

func forge(write func(*forger)) []byte {
	var f forger
	f.Begin(0, Effort{})
	f.Restart(MaxBatch, 1)
	write(&f)
	batch, _ := f.Finish(nil)
	return batch
}

func TestBadBatchesAreRefusedWithTheCause(t *testing.T) {
	const decimal, list, affixes, text = 3, 10, 13, 17
	good := new(encoder).encode(t, generate(1, 3, sample.Related()...).cut(MaxBatch))[0]
	nothing := func() {}
	for cause, batch := range map[string][]byte{
		"bad header":                   good[:2],
		"first batch does not restart": append([]byte{good[0] - restarts}, good[1:]...),
		"text are left over":           append(slices.Clone(good), 'x'),
		"text ends too early":          good[:len(good)-1],
		"no coding 31": forge(func(f *forger) {
			f.table()
			f.coding(31, nothing)
		}),
		"scale is 23": forge(func(f *forger) {
			f.table()
			f.coding(decimal, func() { f.Count(23) })
		}),
		"nest more than 10 deep": forge(func(f *forger) {
			f.table()
			for range 12 {
				f.coding(affixes, func() { f.Bits(3, 2) })
			}
		}),
		"items": forge(func(f *forger) {
			f.table()
			f.coding(list, func() { f.Bits(3, 3) })
			f.number(1 << 60)
		}),
		"the text ends too": forge(func(f *forger) {
			f.table()
			f.coding(text, nothing)
			f.flags(true) // sized
			f.number(-1)
		}),
	} {
		if _, err := decode(new(Reader), [][]byte{batch}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got the error %v, want %q", err, cause)
		}
	}
}
