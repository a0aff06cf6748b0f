package columns

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/sample"
)

func TestEachSampleIsSmall(t *testing.T) {
	t.Parallel()
	const rows = 4000
	for _, s := range sample.Columns {
		t.Run(s.Name, func(t *testing.T) {
			cut := generate(1, rows, s.Value).cut(MaxBatch)
			size := roundTrip(t, cut)
			if bits := 8 * float64(size) / rows; bits > s.Bits {
				t.Errorf("a value takes %.1f bits, above the limit of %.1f", bits, s.Bits)
			}
			if s.Coding != "" && without(t, s.Coding, cut) <= size {
				t.Errorf("the coding %s saves nothing", s.Coding)
			}
		})
	}
}

func TestColumnsThatFollowFromOthersAreNearlyFree(t *testing.T) {
	const rows, information = 8000, 6 + 12
	if bits := 8 * roundTrip(t, generate(1, rows, sample.Related()...).cut(MaxBatch)) / rows; bits > information+3 {
		t.Errorf("a row with %d bits of information takes %d", information, bits)
	}
}

func TestAVectorThatRecursIsWrittenAboutOnce(t *testing.T) {
	t.Parallel()
	const distinct, uses = 100, 4 // They would fill the heap three times.
	size := func(rows int, seedOf func(row int) int) int {
		return roundTrip(t, generate(1, rows, func(_ *rand.Rand, i int) []byte {
			r := rand.New(rand.NewPCG(uint64(seedOf(i)), 1))
			return sample.Text("[%s]", sample.Repeat(768, ",", func() []byte { return sample.Text("%.6f", r.Float64()-0.5) }))
		}).cut(MaxBatch))
	}
	once := size(distinct, func(row int) int { return row })
	inTurns := size(distinct*uses, func(row int) int { return row%2 + row/(2*uses)*2 })
	if inTurns > once*5/4 {
		t.Errorf("the vectors take %d bytes, and %d if each comes %d times", once, inTurns, uses)
	}
}

func TestBinaryJSONCostsWhatTextDoes(t *testing.T) {
	// The object's keys repeat at a distance of 12, as the records of an array might.
	for document, item := range map[string]string{"{%s}": `"key": %d`, "[%s]": "0.%d"} {
		size := func(version string) int {
			return roundTrip(t, generate(1, 500, func(r *rand.Rand, _ int) []byte {
				return sample.Text(version+document, sample.Repeat(20, ", ", func() []byte { return sample.Text(item, 100+r.IntN(4)) }))
			}).cut(MaxBatch))
		}
		if binary, text := size("\x01"), size(""); binary > text+16 {
			t.Errorf("%s: %d bytes, against %d as text", document, binary, text)
		}
	}
}

func TestTablesTakeTurns(t *testing.T) {
	t.Parallel()
	var together []batch
	apart := 0
	for table, columns := range [][]sample.Generator{sample.Related(), {sample.Document}, sample.Joined(20, 3)} {
		p := generate(1, 2000, columns...)
		p.table = table
		var alone []batch
		for i, values := range slices.Collect(slices.Chunk(p.values, 100*p.width)) {
			if i == len(together) {
				together = append(together, nil)
			}
			together[i] = append(together[i], part{table, p.width, values})
			alone = append(alone, batch{{table, p.width, values}})
		}
		apart += roundTrip(t, alone)
	}
	if size := roundTrip(t, together); size > apart*11/10 {
		t.Errorf("the tables take %d bytes in turns, and %d apart", size, apart)
	}
}
