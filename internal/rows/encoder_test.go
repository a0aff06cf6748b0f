package rows

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/sample"
	"github.com/pgpress/pgpress/internal/wire"
)

func TestDozensOfColumnsMayFollowFromOneKey(t *testing.T) {
	t.Parallel()
	const rows, columns, bitsOfAValue = 8000, 60, 17
	lines := textCopy.messages(1, rows, sample.Joined(64, columns)...)
	for name, cut := range map[string][]wire.Segment{
		"rows":      segments(dataRows.messages(1, rows, sample.Joined(64, columns)...), asSent),
		"COPY FROM": segments(copyData(bodies(lines), 8<<10), every(wire.HeaderSize+8<<10)),
	} {
		if bits := 8 * roundTrip(t, cut) / rows; bits > columns*bitsOfAValue/10 {
			t.Errorf("%s: a row takes %d bits", name, bits)
		}
	}
}

func TestSmallBatchesAndCutsCostLittle(t *testing.T) {
	t.Parallel()
	for _, f := range []format{textCopy, csvCopy, binaryCopy} {
		messages := f.messages(1, 5000, append(sample.Related(), sample.Columns[0].Value, sample.Columns[9].Value, sample.Columns[11].Value)...)
		whole := roundTrip(t, segments(messages, asSent))
		if f.name == csvCopy.name && whole > 5000*5 {
			t.Errorf("%s: %d bytes for whole messages", f.name, whole)
		}
		size := 8 << 10
		if f.name == binaryCopy.name {
			size = 64 << 10
		}
		if cut := roundTrip(t, segments(copyData(bodies(messages), size), every(wire.HeaderSize+size))); cut > whole*5/4 {
			t.Errorf("%s: %d bytes in pieces of %d, against %d", f.name, cut, size, whole)
		}
	}
}

func TestNothingOutlivesASet(t *testing.T) {
	for _, f := range formats {
		cut := func(seed uint64) []wire.Segment {
			messages := f.messages(seed, 300, append(sample.Related(), f.allColumns()...)...)
			if f.message == wire.CopyData {
				messages = copyData(bodies(messages), 8<<10)
			}
			all := segments(messages, every(20<<10))
			return all[:len(all)-1] // which ends inside a row
		}
		want := encodeWith(t, &Encoder{writer: new(batchWriter)}, cut(1))
		// The same rows came before, or others.
		for seed := range uint64(3) {
			used := new(batchWriter)
			encodeWith(t, &Encoder{writer: used}, cut(seed))
			e := Encoder{writer: borrow(&batchWriters)}
			if e.writer != used {
				t.Fatal("the pool did not lend the used memory")
			}
			if !slices.EqualFunc(encodeWith(t, &e, cut(1)), want, bytes.Equal) {
				t.Errorf("%s: the batches depend on the rows of seed %d in an earlier set", f.name, seed)
			}
		}
	}
}

func TestWarmRowsAllocateNothing(t *testing.T) {
	isLong := func(value sample.Generator) bool { return len(value(rand.New(rand.NewPCG(1, 1)), 0)) > 250 }
	const rows = 100
	for _, f := range formats {
		// Few enough that the dictionaries do not fill, which would cause a restart.
		messages := f.messages(1, 2*rows, slices.DeleteFunc(append(sample.Related(), f.allColumns()...), isLong)...)
		cut := segments(messages, every(len(messages)/2))[:2]
		var e Encoder
		var d Decoder
		batch, out := make([]byte, 0, MaxBatch), make([]byte, 0, MaxBatch)
		step := func() {
			batch = appendRows(t, batch[:0], &e, cut[0])
			if _, err := d.Decode(out, batch); err != nil {
				t.Fatal(err)
			}
			slices.Reverse(cut)
		}
		for range 40 {
			step()
		}
		// Now and then a coding is reviewed.
		allocations := make([]float64, 15)
		for i := range allocations {
			allocations[i] = testing.AllocsPerRun(1, step)
		}
		slices.Sort(allocations)
		if usual := allocations[len(allocations)/2]; usual > rows/20 {
			t.Errorf("%s: %.0f allocations for a batch of %d rows", f.name, usual, rows)
		}
		e.Release()
		d.Release()
	}
}

// heldBy returns how many bytes of the heap are kept alive by what build returns.
func heldBy(build func() any) int {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	held := build()
	with := heap()
	runtime.KeepAlive(held)
	return with - heap()
}

// memoryFor returns the bytes that each end holds after the segments.
func memoryFor(t testing.TB, cut []wire.Segment) (writer, reader int) {
	var batches [][]byte
	writer = heldBy(func() any {
		e := &Encoder{writer: new(batchWriter)}
		for _, s := range cut {
			batches = append(batches, appendRows(t, nil, e, s))
		}
		return e
	})
	reader = heldBy(func() any {
		d := &Decoder{reader: new(batchReader)}
		for _, batch := range batches {
			if _, err := d.Decode(nil, batch); err != nil {
				t.Fatal(err)
			}
		}
		return d
	})
	runtime.KeepAlive(batches)
	runtime.KeepAlive(cut)
	return writer, reader
}

func TestMemoryStaysBounded(t *testing.T) {
	// Of 3 MiB for each end, the connection's buffers take the rest.
	const limit = 2 << 20
	messages := dataRows.messages(1, 6000, append(sample.Related(), dataRows.allColumns()...)...)
	if writer, reader := memoryFor(t, segments(messages, asSent)); writer > limit || reader > limit {
		t.Errorf("the ends hold %d and %d bytes", writer, reader)
	}
}
