package entropy

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgpress/pgpress/internal/testkit/property"
)

// batch writes one batch, and returns a Reader of it and its size in bits.
func batch(write func(*Writer)) (*Reader, int) {
	w, r := new(Writer), new(Reader)
	w.Begin()
	write(w)
	flags, stream := w.End()
	r.Begin(flags, stream)
	return r, 8 * (len(flags) + len(stream))
}

func TestSingleItemsComeBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOf(rapid.Int64()).Draw(t, "numbers")
		var written, read Flag
		r, _ := batch(func(w *Writer) {
			for i, n := range numbers {
				w.Int(n)
				w.Flag(&written, n > 0)
				w.Bits(uint64(n), uint(64-i%65))
			}
		})
		for i, n := range numbers {
			width := uint(64 - i%65)
			number, isPositive, low := r.Int(), r.Flag(&read), r.Bits(width)
			if number != n || isPositive != (n > 0) || low != uint64(n)<<(64-width)>>(64-width) {
				t.Fatalf("%d came back as %d, %t and the %d bits %#x", n, number, isPositive, width, low)
			}
		}
		if err := r.End(); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAFlagThatSeldomChangesIsNearlyFree(t *testing.T) {
	const count = 10_000
	var f Flag
	_, bits := batch(func(w *Writer) {
		for i := range count {
			w.Flag(&f, i%1000 == 0)
		}
	})
	if bits > count/20 {
		t.Errorf("%d flags take %d bits", count, bits)
	}
}

func TestListsComeBackNearTheirEntropy(t *testing.T) {
	const lists, length = 8, 1000
	for name, c := range map[string]struct {
		bits   float64 // the most for a number
		number func(r *rand.Rand, i int) int64
	}{
		"zeros":   {0.01, func(*rand.Rand, int) int64 { return 0 }},
		"sparse":  {0.15, func(r *rand.Rand, _ int) int64 { return int64(r.IntN(100) / 99) }},
		"even":    {8.2, func(r *rand.Rand, _ int) int64 { return r.Int64N(256) }},
		"few":     {2.1, func(r *rand.Rand, _ int) int64 { return []int64{-9, 0, 3, 12}[r.IntN(4)] }},
		"normal":  {9, func(r *rand.Rand, _ int) int64 { return int64(100 * r.NormFloat64()) }},
		"noise":   {64.5, func(r *rand.Rand, _ int) int64 { return int64(r.Uint64()) }},
		"extreme": {66, func(r *rand.Rand, _ int) int64 { return []int64{math.MinInt64, math.MaxInt64}[r.IntN(2)] }},
		"changed": {11.5, func(r *rand.Rand, i int) int64 { return r.Int64N([]int64{4, 1 << 20}[2*i/(lists*length)]) }},
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 1))
			numbers := make([]int64, lists*length)
			for i := range numbers {
				numbers[i] = c.number(random, i)
			}
			var written, read List
			r, bits := batch(func(w *Writer) {
				for list := range slices.Chunk(numbers, length) {
					written.Write(w, list)
				}
			})
			got := make([]int64, len(numbers))
			for list := range slices.Chunk(got, length) {
				read.Read(r, list)
			}
			if err := r.End(); err != nil || !slices.Equal(got, numbers) {
				t.Fatalf("other numbers came back, with the error %v", err)
			}
			if each := float64(bits) / float64(len(numbers)); each > c.bits {
				t.Errorf("a number takes %.2f bits, above the limit of %.2f", each, c.bits)
			}
		})
	}
}

func TestBadBitsAreRefusedWithTheCause(t *testing.T) {
	for cause, c := range map[string]struct {
		write func(*Writer)
		read  func(*Reader)
	}{
		"ends too early":                       {func(w *Writer) { w.Bits(0, 8) }, func(r *Reader) { r.Bits(9) }},
		"2 bytes of numbers are left over":     {func(w *Writer) { w.Bits(0, 24) }, func(r *Reader) { r.Bits(8) }},
		"the width is 8, above the limit of 7": {func(w *Writer) { w.Count(8) }, func(r *Reader) { r.Count("the width", 7) }},
		"a number has 65 bits":                 {func(w *Writer) { w.golomb(65, 0) }, func(r *Reader) { r.Int() }},
		"a sparse list runs past its end": {
			func(w *Writer) { new(List).Write(w, []int64{9: 1}) },
			func(r *Reader) { new(List).Read(r, make([]int64, 9)) },
		},
	} {
		r, _ := batch(c.write)
		c.read(r)
		if err := r.End(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
