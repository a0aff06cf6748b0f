//go:build linux && slow && !race

package main

import (
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/testkit/workload"
)

// TestStableTargets runs the sections whose figures do not depend on speed. The
// race detector would add to the heap.
func TestStableTargets(t *testing.T) {
	pgtest.Program(t, "initdb")
	b := newBench(t.Context(), options{})
	defer b.close()
	t.Run("replies", func(t *testing.T) {
		for _, w := range workload.All {
			if got := len(b.reply(w.Name)); got != w.C.Plain {
				t.Errorf("%s has %d bytes, but the C figures are for %d", w.Name, got, w.C.Plain)
			}
		}
	})
	stable, err := choose([]string{"bytes", "heap"}, options{})
	pgtest.Check(t, err)
	for _, s := range stable {
		t.Run(s.name, func(t *testing.T) { meetsTargets(t, b.run(s)) })
	}
}

func meetsTargets(t *testing.T, r *report) {
	t.Logf("\n%s", r)
	if len(r.checks) == 0 {
		t.Error("nothing was measured")
	}
	for _, c := range r.checks {
		if c.missed() {
			t.Errorf("%s is %v, want %s %v", c.what, c.value, c.relation, c.bound)
		}
	}
}
