// These tests compress much, on one goroutine: the race detector would slow
// them tenfold and have nothing to find.
//go:build !race

package columns

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgpress/pgpress/internal/wire"
)

func TestEveryFormatGains(t *testing.T) {
	rows := generate(20000, order)
	for _, format := range formats {
		checkSize(t, format.name, format.write(rows), 0.70, 8<<10, segmentSize)
	}
}

func TestNeverMuchAbovePlain(t *testing.T) {
	few := generate(300, everyCoding)
	repeats := func(_ int, random *rand.Rand) row { return few[random.IntN(len(few))] }
	for name, rows := range map[string][]row{
		"noise":         generate(1000, func(_ int, random *rand.Rand) row { return row{noise(random, 1000)} }),
		"digits":        generate(12000, digits),
		"rows repeat":   generate(8000, repeats),
		"rows cycle":    generate(8000, func(i int, _ *rand.Rand) row { return few[i%len(few)] }),
		"later repeats": append(generate(1500, everyCoding), generate(20000, repeats)...),
		"columns repeat": generate(5000, func(_ int, random *rand.Rand) row {
			return slices.Repeat(textRow(fmt.Sprint(random.Uint32())), 12)
		}),
		"ragged": generate(20000, func(i int, random *rand.Rand) row { return order(i, random)[:1+random.IntN(7)] }),
	} {
		for _, format := range []format{formats[0], formats[2], chunked(1 << 20)} {
			checkSize(t, name+", "+format.name, format.write(rows), 1.02, segmentSizes...)
		}
	}
}

func TestManyShortResultsInOneFrame(t *testing.T) {
	var stream []byte
	for rows := range slices.Chunk(generate(20000, digits), 100) {
		stream = wire.Append(append(stream, dataRows(rows)...), wire.ReadyForQuery, []byte{'T'})
	}
	checkSize(t, "results of 100 rows", stream, 1.02, segmentSizes...)
}
