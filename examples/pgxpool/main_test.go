package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/examples/internal/servertest"
)

func TestRun(t *testing.T) {
	servertest.WantTrace(t)
	var out strings.Builder
	servertest.Check(t, run(t.Context(), servertest.Start(t).URL()+"&compression=prefer", &out))

	var rows, plain, wire int
	_, err := fmt.Sscanf(out.String(), "%d rows: %d bytes arrived as %d", &rows, &plain, &wire)
	if err != nil || rows != servertest.Orders || wire > plain/2 {
		t.Errorf("output %q (%v)", &out, err)
	}
}
