package main

import (
	"math"
	"testing"
)

func TestByteSize(t *testing.T) {
	for size, want := range map[byteSize]string{
		0: "0 B", 999: "999 B", 1000: "1.0 kB", 999_949: "999.9 kB", 999_950: "1.0 MB",
		11_435_466: "11.4 MB", math.MaxInt64: "9.2 EB",
	} {
		if got := size.String(); got != want {
			t.Errorf("%d bytes: got %s, want %s", int64(size), got, want)
		}
	}
}
