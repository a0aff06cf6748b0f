package columns

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// sectionsOf returns a reader of what w has written.
func sectionsOf(w *writer) *reader {
	r := borrowReader()
	r.head, r.low, r.high, r.text, r.used, r.err = w.head, w.low, w.high, w.text, 0, nil
	return r
}

// codingOf checks that values come back, and returns the coding that they took.
func codingOf(t failer, values []string) coding {
	t.Helper()
	var w writer
	spans := make([]span, len(values))
	for i, value := range values {
		spans[i] = spanOf(len(w.data), len(w.data)+len(value))
		w.data = append(w.data, value...)
	}
	w.writeValues(spans)

	r := sectionsOf(&w)
	defer readers.Put(r)
	if r.readValues(spans, codingDictionary); r.err != nil {
		t.Fatalf("%q: %v", values, r.err)
	}
	for i, value := range values {
		if got := string(spans[i].in(r.arena[:])); got != value {
			t.Fatalf("%q came back as %q", value, got)
		}
	}
	return coding(w.head[0])
}

const someUUID = "c4ca4238-a0b9-2382-0dcc-509a6f75849b"

func TestCodingsTakeTheirValues(t *testing.T) {
	for _, test := range []struct {
		want   coding
		values []string
	}{
		{codingDecimal, []string{"0", "-1", "99999999", "100000000", "999999999999999999", "-999999999999999999"}},
		{codingDecimal, []string{"0.00", "-0.01", "1.50", "1.5", "0.0000001", "0.00000001", "0.00000000000000001"}},
		{codingTimestamp, []string{"0000-01-01", "9999-12-31", "2026-02-31"}},
		{codingTimestamp, []string{"2026-01-01 00:00:00+01", "2026-01-01 23:59:59.5+01", "1970-01-01 00:00:00.000001+01"}},
		{codingTimestamp, []string{"2026-01-01T10:00:00Z", "9999-12-31T23:59:59.999999Z"}},
		{codingUUID, []string{someUUID, "00000000-0000-0000-0000-000000000000"}},
		{codingHex, []string{"c4ca4238a0b92382", "", "ff"}},
		{codingBinary, []string{"\x00\x00\x00\x01", "\xff\xff\xff\xff", "\x80\x00\x00\x00"}},
		{codingAffixes, []string{"user1@example.com", "user17@example.com"}},
		{codingAffixes, []string{"aba", "ababa"}},
		{codingDictionary, []string{"t", "f", "t", "t", "f", "t", "t", "t"}},
		{codingDictionary, []string{""}},
		{codingText, []string{"one", "", "thirty"}},
	} {
		if got := codingOf(t, test.values); got != test.want {
			t.Errorf("%q took coding %d, want %d", test.values, got, test.want)
		}
	}
}

// nearMisses holds, for each coding, a value that it takes and ones like it
// that would not come back.
var nearMisses = []struct {
	coding coding
	taken  string
	missed []string
}{
	{codingDecimal, "123", []string{
		"007", "00", "-0", "-0.00", "+1", "1e5", "1.", ".5", "-", "", "1.2.3", "--1", " 1", "NaN", "1:",
		"9223372036854775807", "18446744073709551617", "0.000000000000000001",
	}},
	{codingTimestamp, "2026-01-01 10:00:00", []string{
		"2026-00-01 10:00:00", "2026-13-01 10:00:00", "2026-01-00 10:00:00", "2026-01-32 10:00:00",
		"2026-01-01 24:00:00", "2026-01-01 10:60:00", "2026-01-01 10:00:60", "2026-01-01T10:00:00",
		"2026-01-01 10:00:00.50", "2026-01-01 10:00:00.", "2026-01-01 10:00:00.1234567", "2026-01-01 10:00:00 BC",
		"2026-01-0: 10:00:00", "2026/01/01 10:00:00", "x026-01-01 10:00:00", "2026-01-01", "infinity",
	}},
	{codingUUID, someUUID, []string{strings.ToUpper(someUUID), strings.Replace(someUUID, "-", "0", 1), someUUID[1:] + "g"}},
	{codingHex, "c4ca4238a0b92382", []string{"C4", "c4c", "c4 a"}},
	{codingBinary, "\x00\x01", []string{"", "\x00\x00\x01"}},
}

func TestCodingsLeaveNearMisses(t *testing.T) {
	for _, test := range nearMisses {
		for _, value := range test.missed {
			if codingOf(t, []string{test.taken, value}) == test.coding {
				t.Errorf("coding %d took %q", test.coding, value)
			}
		}
	}
}

func TestDictionaryLimit(t *testing.T) {
	for distinct, want := range map[int]coding{maxEntries: codingDictionary, maxEntries + 1: codingDecimal} {
		values := make([]string, 4*distinct)
		for i := range values {
			values[i] = fmt.Sprint(i / 4)
		}
		if got := codingOf(t, values); got != want {
			t.Errorf("%d distinct values took coding %d, want %d", distinct, got, want)
		}
	}
}

func TestValuesComeBack(t *testing.T) {
	check(t, func(t *rapid.T) {
		for range 10 {
			codingOf(t, rapid.SliceOfN(drawColumn(t), 1, 40).Draw(t, "values"))
		}
	})
}

func TestNumbersComeBack(t *testing.T) {
	check(t, func(t *rapid.T) {
		numbers := rapid.SliceOfN(rapid.OneOf(rapid.Int64(), rapid.Int64Range(0, 9), rapid.Just[int64](math.MinInt64)), 1, 200).Draw(t, "numbers")
		step, rising := rapid.Int64().Draw(t, "step"), rapid.Bool().Draw(t, "rising")
		for i := range numbers {
			if numbers[i] *= step; rising && i > 0 {
				numbers[i] += numbers[i-1]
			}
		}
		var w writer
		w.writeNumbers(slices.Clone(numbers))
		r := sectionsOf(&w)
		defer readers.Put(r)
		if got := r.readNumbers(&r.numbers, len(numbers)); r.err != nil || !slices.Equal(got, numbers) {
			t.Fatalf("got %v, %v", got, r.err)
		}
	})
}

func TestNumbersTakeFewPlanes(t *testing.T) {
	for name, test := range map[string]struct {
		number func(i int64) int64
		planes int
	}{
		"constant":      {func(int64) int64 { return 1e15 }, 0},
		"serial":        {func(i int64) int64 { return 1e15 - 1000*i }, 0},
		"narrow range":  {func(i int64) int64 { return 1e15 + i*i*7919%251 }, 1},
		"whole seconds": {func(i int64) int64 { return (37*i + i*i%30) * second }, 1},
	} {
		numbers := make([]int64, 1000)
		for i := range numbers {
			numbers[i] = test.number(int64(i))
		}
		var w writer
		if w.writeNumbers(numbers); int(w.head[0]&planesMask) != test.planes {
			t.Errorf("%s: %d planes, want %d", name, w.head[0]&planesMask, test.planes)
		}
	}
}
