package pgwire_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/pgpress/pgpress/internal/wire"
)

// around returns messages whose bodies, or whole sizes, are at each size and one either side.
func around(source []byte, sizes ...int) (messages [][]byte) {
	for _, size := range sizes {
		for _, off := range []int{-wire.HeaderSize - 1, -wire.HeaderSize, -wire.HeaderSize + 1, -1, 0, 1} {
			messages = append(messages, copyData(source[:max(size+off, 0)]))
		}
	}
	return messages
}

// The larger sizes are in TestExactMultiplesOfLargeSizes.
func TestExactMultiples(t *testing.T) {
	source := slices.Concat(prose(0, 20_000), make([]byte, 120_000))
	messages := around(source, 0, 64, 100, 1<<10, 4<<10, 8<<10, 30_000, 32<<10, 64<<10, 128<<10)
	eachRoute(t, func(t *testing.T, r route) { r.passes(t, messages...) })
}

func TestHistorySurvivesBlocksThatDoNotShrink(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		for _, size := range []int{200, 3000, 20_000} {
			text := copyData(prose(0, size))
			random := copyData(noise(0, size))
			r.passes(t, text, random, text, random, copyData(slices.Concat(random, text)))
		}
	})
}

func TestWrappersCutInsideAHeader(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		for at := 1; at <= wire.HeaderSize; at++ {
			stream := forge(t, r, fmt.Sprintf("mdone|c%d|w|c|w|mdtwo|c%[1]d|w|c|w", at))
			r.accepts(t, bytes.NewReader(stream), bounds{}, forge(t, r, "pdone|pdtwo"))
		}
	})
}
