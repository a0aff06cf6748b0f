package columns

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/wire"
)

// without returns the size on the wire if a coding is left out.
func without(t testing.TB, coding string, segments []wire.Segment) int {
	e := &Encoder{writer: new(batchWriter)}
	e.writer.w.Without(coding)
	text := zstdEncoder(Window)
	defer text.End(nil)
	size := 0
	for _, s := range segments {
		batch, err := e.Append(nil, text, s)
		if err != nil {
			t.Fatal(err)
		}
		size += framing + len(batch)
	}
	return size
}

func TestEachSampleIsSmall(t *testing.T) {
	t.Parallel()
	const rows = 4000
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) {
			cut := segments(dataRows.messages(1, rows, s.value), asAsked)
			size := roundTrip(t, cut)
			if bits := 8 * float64(size) / rows; bits > s.bits {
				t.Errorf("a value takes %.1f bits, above the limit of %.1f", bits, s.bits)
			}
			if s.coding != "" && s.coding != "affixes" && without(t, s.coding, cut) <= size {
				t.Errorf("the coding %s saves nothing", s.coding)
			}
		})
	}
}

func TestColumnsThatFollowFromOthersAreNearlyFree(t *testing.T) {
	const rows, information = 8000, 6 + 12 + 1
	if bits := 8 * roundTrip(t, segments(dataRows.messages(1, rows, related()...), asAsked)) / rows; bits > information+3 {
		t.Errorf("a row with %d bits of information takes %d", information, bits)
	}
}

func TestDozensOfColumnsMayFollowFromOneKey(t *testing.T) {
	t.Parallel()
	const rows, columns, bitsOfAValue = 8000, 60, 17
	lines := textCopy.messages(1, rows, joined(64, columns)...)
	for name, cut := range map[string][]wire.Segment{
		"rows":      segments(dataRows.messages(1, rows, joined(64, columns)...), asAsked),
		"COPY FROM": segments(copyData(bodies(lines), 8<<10), every(wire.HeaderSize+8<<10)),
	} {
		if bits := 8 * roundTrip(t, cut) / rows; bits > columns*bitsOfAValue/10 {
			t.Errorf("%s: a row takes %d bits", name, bits)
		}
	}
}

func TestAVectorThatRecursIsWrittenAboutOnce(t *testing.T) {
	t.Parallel()
	const distinct, uses = 100, 4 // They would fill the heap three times.
	size := func(rows int, seedOf func(row int) int) int {
		return roundTrip(t, segments(dataRows.messages(1, rows, func(_ *rand.Rand, i int) []byte {
			r := rand.New(rand.NewPCG(uint64(seedOf(i)), 1))
			return text("[%s]", repeat(768, ",", func() []byte { return text("%.6f", r.Float64()-0.5) }))
		}), asAsked))
	}
	once := size(distinct, func(row int) int { return row })
	inTurns := size(distinct*uses, func(row int) int { return row%2 + row/(2*uses)*2 })
	if inTurns > once*5/4 {
		t.Errorf("the vectors take %d bytes, and %d if each comes %d times", once, inTurns, uses)
	}
}

func TestSmallBatchesAndCutsCostLittle(t *testing.T) {
	t.Parallel()
	for _, f := range []format{textCopy, csvCopy, binaryCopy} {
		messages := f.messages(1, 5000, append(related(), samples[0].value, samples[9].value, samples[11].value)...)
		whole := roundTrip(t, segments(messages, asAsked))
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

func TestNothingOutlivesReset(t *testing.T) {
	for _, f := range formats {
		cut := func(seed uint64) []wire.Segment {
			messages := f.messages(seed, 300, append(related(), f.allColumns()...)...)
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
			var e Encoder
			if e.borrow() != used {
				t.Fatal("the pool did not lend the used memory")
			}
			if !slices.EqualFunc(encodeWith(t, &e, cut(1)), want, bytes.Equal) {
				t.Errorf("%s: the batches depend on the rows of seed %d before Reset", f.name, seed)
			}
		}
	}
}

func TestDescribeKeepsWhatWasLearnedOnlyForTheSameColumns(t *testing.T) {
	page := segments(dataRows.messages(1, 50, related()...), asAsked)[0]
	var e Encoder
	defer e.Reset()
	text := zstdEncoder(Window)
	defer text.End(nil)
	for _, step := range []struct {
		description string
		restarts    bool
	}{{"a", true}, {"a", false}, {"b", true}} {
		e.Describe(wire.RowDescription, []byte(step.description))
		batch, err := e.Append(nil, text, page)
		if err != nil {
			t.Fatal(err)
		}
		if got := (batch[0]-firstHeader)&restarts != 0; got != step.restarts {
			t.Errorf("after %q: restarts is %v", step.description, got)
		}
	}
}

func TestTooManyBytesAreRefused(t *testing.T) {
	var e Encoder
	_, err := e.Append(nil, zstdEncoder(Window), wire.Segment{Bytes: make([]byte, MaxBatch+1)})
	if err == nil || !strings.Contains(err.Error(), "too many") {
		t.Errorf("got %v", err)
	}
}

func TestWarmRowsAllocateNothing(t *testing.T) {
	const rows = 100
	for _, f := range formats {
		// Few enough that the dictionaries do not fill, which would cause a restart.
		messages := f.messages(1, 2*rows, append(related(), f.allColumns()...)...)
		cut := segments(messages, every(len(messages)/2))[:2]
		var e Encoder
		var d Decoder
		encoderText, decoderText := zstdEncoder(Window), zstdDecoder()
		batch, out := make([]byte, 0, MaxBatch), make([]byte, 0, MaxBatch)
		step := func() {
			batch, _ = e.Append(batch[:0], encoderText, cut[0])
			if _, err := d.Decode(out, decoderText, batch); err != nil {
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
		e.Reset()
		d.Reset()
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

// memoryFor returns the bytes that each end holds after the segments, apart from zstd.
func memoryFor(t testing.TB, cut []wire.Segment) (writer, reader int) {
	var batches [][]byte
	writer = heldBy(func() any {
		e, text := &Encoder{writer: new(batchWriter)}, zstdEncoder(Window)
		defer text.End(nil)
		for _, s := range cut {
			batch, _ := e.Append(nil, text, s)
			batches = append(batches, batch)
		}
		return e
	})
	reader = heldBy(func() any {
		d, text := &Decoder{reader: new(batchReader)}, zstdDecoder()
		defer text.Reset()
		for _, batch := range batches {
			if _, err := d.Decode(nil, text, batch); err != nil {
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
	// Of 3 MiB for each end, zstd and the connection's buffers take the rest.
	const limit = 1800 << 10
	messages := dataRows.messages(1, 6000, append(related(), dataRows.allColumns()...)...)
	if writer, reader := memoryFor(t, segments(messages, asAsked)); writer > limit || reader > limit {
		t.Errorf("the ends hold %d and %d bytes", writer, reader)
	}
}

func TestBinaryJSONCostsWhatTextDoes(t *testing.T) {
	// The object's keys repeat at a distance of 12, as the records of an array might.
	for document, item := range map[string]string{"{%s}": `"key": %d`, "[%s]": "0.%d"} {
		size := func(version string) int {
			return roundTrip(t, segments(dataRows.messages(1, 500, func(r *rand.Rand, _ int) []byte {
				return text(version+document, repeat(20, ", ", func() []byte { return text(item, 100+r.IntN(4)) }))
			}), asAsked))
		}
		if binary, text := size("\x01"), size(""); binary > text+16 {
			t.Errorf("%s: %d bytes, against %d as text", document, binary, text)
		}
	}
}
