//go:build clibs

package pgwire_test

import (
	"slices"
	"testing"
)

// inC narrows rules to the routes that have a C receiver.
func inC(rules []rule) []rule {
	var narrowed []rule
	for _, c := range rules {
		c.routes = append(slices.Clip(c.routes), hasCReceiver)
		if len(admitted(c.routes)) > 0 {
			narrowed = append(narrowed, c)
		}
	}
	return narrowed
}

func TestCRefusesTheSame(t *testing.T) {
	eachRule(t, inC(refusals), func(t *testing.T, r route, c rule) {
		if got := r.readInC(t, forge(t, r, c.script)); got.err == nil {
			t.Errorf("C reads %v", got)
		}
	})
}

func TestCAcceptsTheSame(t *testing.T) {
	eachRule(t, inC(acceptances), func(t *testing.T, r route, c rule) {
		got := r.readInC(t, forge(t, r, c.script))
		must(t, got.err)
		sameBytes(t, got.plain, forge(t, r, c.want))
	})
}
