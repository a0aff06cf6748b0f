package rows

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgpress/pgpress/internal/testkit/property"
	"github.com/pgpress/pgpress/internal/testkit/sample"
	"github.com/pgpress/pgpress/internal/wire"
)

// drawColumn draws a sample, or a nesting or a mixture of several.
func drawColumn(t *rapid.T, depth int) sample.Generator {
	value := sample.Columns[rapid.IntRange(0, len(sample.Columns)-1).Draw(t, "sample")].Value
	if depth > 0 {
		inner, leaf := drawColumn(t, depth-1), value
		period := rapid.IntRange(1, 300).Draw(t, "period")
		nestings := []sample.Generator{
			inner,
			func(r *rand.Rand, i int) []byte { return sample.Text(`{"a": %s, "b": "%s"}`, inner(r, i), leaf(r, i)) },
			func(r *rand.Rand, i int) []byte {
				return sample.Text("{%s}", sample.Repeat(r.IntN(4), ",", func() []byte { return inner(r, i) }))
			},
			func(r *rand.Rand, i int) []byte { return sample.Text("%x", inner(r, i)) },
			func(r *rand.Rand, i int) []byte { return sample.Text("<<%s>>", inner(r, i)) },
			func(r *rand.Rand, i int) []byte { return sample.Pick(r, inner, leaf)(r, i) },
			func(r *rand.Rand, i int) []byte { return []sample.Generator{inner, leaf}[i/period%2](r, i) },
			func(_ *rand.Rand, i int) []byte { return inner(rand.New(rand.NewPCG(uint64(i/period), 0)), i/period) },
		}
		value = nestings[rapid.IntRange(0, len(nestings)-1).Draw(t, "nesting")]
	}
	return sample.WithOddValues(value, rapid.SampledFrom([]int{1 << 20, 100, 8, 2}).Draw(t, "rarity"))
}

func drawMessages(t *rapid.T) []byte {
	columns := make([]sample.Generator, rapid.IntRange(1, 5).Draw(t, "width"))
	for i := range columns {
		columns[i] = drawColumn(t, rapid.IntRange(0, 3).Draw(t, "depth"))
	}
	if rapid.Bool().Draw(t, "related") {
		for _, value := range sample.Related() {
			columns = append(columns, sample.WithOddValues(value, 50))
		}
	}
	f := formats[rapid.IntRange(0, len(formats)-1).Draw(t, "format")]
	messages := f.messages(rapid.Uint64().Draw(t, "seed"), rapid.SampledFrom([]int{1, 5, 40, 300, 1500}).Draw(t, "rows"), columns...)
	if f.message == wire.CopyData && rapid.Bool().Draw(t, "flows") {
		return copyData(bodies(messages), rapid.SampledFrom([]int{7, 100, 8192, 1 << 20}).Draw(t, "chunk"))
	}
	return messages
}

func drawCuts(t *rapid.T) func(int) int {
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "cuts"), 0))
	most := rapid.SampledFrom([]int{200, 3000, 20000, MaxBatch}).Draw(t, "most")
	return func(int) int { return 1 + r.IntN(most) }
}

func TestAnyTableComesBack(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) { roundTrip(t, segments(drawMessages(t), drawCuts(t))) })
}

func TestResultsMayFollowEachOtherInOneSet(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		roundTrip(t, slices.Concat(segments(drawMessages(t), drawCuts(t)), segments(drawMessages(t), drawCuts(t))))
	})
}

func TestAnyBytesComeBack(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{"\x00\x01", "\x00\x02", "\x00\x00\x00\x01", "\xff\xff\xff\xff", "\t", "\n", "\r", "\r\n", ",", `"`, `\N`, "1", "a", binaryHeader})
	property.Check(t, func(t *rapid.T) {
		typ := rapid.SampledFrom([]byte{wire.DataRow, wire.CopyData}).Draw(t, "type")
		var messages []byte
		for _, body := range rapid.SliceOf(rapid.SliceOf(pieces)).Draw(t, "bodies") {
			var joined []byte
			for _, piece := range body {
				joined = append(joined, piece...)
			}
			messages = wire.Append(messages, typ, joined)
		}
		roundTrip(t, segments(messages, every(rapid.IntRange(1, 100).Draw(t, "size"))))
	})
}

func TestLinesMayBeCutAtEveryByte(t *testing.T) {
	t.Parallel()
	for _, f := range []format{textCopy, csvCopy, binaryCopy} {
		data := bodies(f.messages(1, 3, f.allColumns()...))
		for _, size := range []int{1, 2, 3, maxSkip - 1, maxSkip, maxSkip + 1} {
			roundTrip(t, segments(copyData(data, size), every(wire.HeaderSize+size)))
		}
	}
}

// awkward returns rows that press on the limits of the format, each about so many bytes.
func awkward(size int) map[string][]byte {
	constant := func(value []byte) sample.Generator { return func(*rand.Rand, int) []byte { return value } }
	sparse := slices.Repeat([]sample.Generator{func(r *rand.Rand, _ int) []byte {
		if r.IntN(20) > 0 {
			return nil
		}
		return sample.Text("%d", r.IntN(1000))
	}}, 1600)
	mixed := slices.Repeat(dataRows.allColumns(), 50)
	huge := func(r *rand.Rand, _ int) []byte {
		return sample.Repeat(size/8, ",", func() []byte { return sample.Text("%d", r.IntN(1e7)) })
	}
	digit := func(r *rand.Rand, _ int) []byte { return sample.Text("%d", r.IntN(10)) }
	nested := slices.Repeat([]sample.Generator{ // Each takes more than one coding.
		func(r *rand.Rand, _ int) []byte { return sample.Text(`{"id": %d}`, r.IntN(1000)) },
		func(r *rand.Rand, _ int) []byte { return sample.Text("%016x", r.Uint64()) },
	}, 800)
	return map[string][]byte{
		"nested columns":        dataRows.messages(1, size/28000, nested...),
		"sparse columns":        dataRows.messages(1, size/6800, sparse...),
		"sparse columns in CSV": csvCopy.messages(1, size/2000, sparse...),
		"mixed columns":         dataRows.messages(1, size/60000, mixed...),
		"too many columns":      textCopy.messages(1, size/6000, slices.Repeat([]sample.Generator{digit}, 3000)...),
		"no columns":            dataRows.messages(1, size/7),
		"one huge value":        dataRows.messages(1, 1, huge),
		"one huge line":         textCopy.messages(1, 1, digit, huge),
		"tiny rows":             dataRows.messages(1, size/12, digit),
		"tiny lines":            copyData(bodies(textCopy.messages(1, size/2, digit)), 64<<10),
		"empty lines":           copyData(bytes.Repeat([]byte("\n"), size), 64<<10),
		"empty messages":        bytes.Repeat(wire.Append(nil, wire.CopyData, nil), size/5),
		"empty elements":        dataRows.messages(1, size/1e5, constant(sample.Text("{%s}", bytes.Repeat([]byte(","), 1e5)))),
		"ragged lines": textCopy.messages(1, size/20, func(r *rand.Rand, i int) []byte {
			return sample.Repeat(1+r.IntN(12), "\t", func() []byte { return digit(r, i) })
		}),
		"ever new keys": dataRows.messages(1, size/50, func(r *rand.Rand, _ int) []byte {
			return sample.Text(`{"%s": 1, "%s": {"%s": true}}`, sample.Word(r.Int()), sample.Word(r.Int()), sample.Word(r.Int()))
		}),
		"ever new words": dataRows.messages(1, size/40, func(r *rand.Rand, i int) []byte {
			return sample.Text("%s %s", sample.Word(i/20+r.IntN(20)), sample.Word(r.IntN(4)))
		}, func(r *rand.Rand, i int) []byte { return sample.Text("%s", sample.Word(i/3+r.IntN(20))) }),
		"noise": copyData(sample.Noise(rand.New(rand.NewPCG(1, 1)), size), 64<<10),
	}
}

func TestAwkwardRowsComeBackAndStaySmall(t *testing.T) {
	t.Parallel()
	for name, messages := range awkward(3 << 19) {
		t.Run(name, func(t *testing.T) {
			size := roundTrip(t, segments(messages, every(MaxBatch)))
			if limit := wireSize(standard(t, segments(messages, every(64<<10))))*11/10 + len(messages)/500; size > limit {
				t.Errorf("%d bytes, above the limit of %d", size, limit)
			}
		})
	}
}

func ExampleEncoder() {
	var rows []byte
	for i, name := range []string{"pear", "fig", "pear", "pear"} {
		rows = wire.Append(rows, wire.DataRow, tuple([][]byte{sample.Text("%d", 7+i), []byte(name)}))
	}
	var e Encoder
	defer e.Release()
	batch, ok := e.AppendRows(nil, wire.Stretch{Bytes: rows}, Copy{})
	fmt.Printf("%d bytes become % x, %v\n", len(rows), batch, ok)
	// Output: 80 bytes become 13 08 1f fd ff c1 96 e9 68 c4 2a 5a 1a 01 00 70 65 61 72 00 66 69 67 00, true
}
