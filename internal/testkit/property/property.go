// Package property runs property tests with a fixed seed, so that a run can be repeated.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// The command line is parsed later, so -rapid.seed can give another seed.
func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Check is rapid.Check with the fixed seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
