//go:build clibs

package clib

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/captures"
)

// receiverFor returns the capture's receiver. A capture does not record when
// the other side spoke, so a client is kept busy throughout.
func receiverFor(c captures.Capture) *Receiver {
	if c.Direction == captures.Frontend {
		r := NewDataServer()
		r.Sent("Z")
		return r
	}
	r := NewDataClient()
	if c.Format == captures.Messages {
		r = NewMessagesClient()
	}
	r.Sent("P")
	return r
}

func TestCapturesDecode(t *testing.T) {
	inexact := []string{"zstd_big_row", "zstd_many_rows", "lz4_many_rows", "zstd_phantom_types"}
	shapes := map[string]string{
		"messages/zstd_select1_txframe.backend": "K Z z[TD] C z[]$ Z z[TD] C z[]$ Z",
		"messages/lz4_big_row.backend":          "K Z z[12T] z[] z[D] C Z z[TDDDDDDDDDD] C Z",
		"data/copy_from_mixed_raw.frontend":     "Q z[d] d H z[] z[] z[d] z[d]$ c X",
	}
	for _, c := range append(captures.From(captures.Backend), captures.From(captures.Frontend)...) {
		t.Run(c.String(), func(t *testing.T) {
			r := receiverFor(c)
			for piece := range slices.Chunk(c.Wire, 3) {
				_, err := r.Write(piece)
				check(t, err)
			}
			check(t, r.Close())
			check(t, c.Verify(r.Plain()))
			if c.Format == captures.Messages && r.TypesExact() == slices.Contains(inexact, c.Name) {
				t.Errorf("TypesExact() = %t", r.TypesExact())
			}
			if want, known := shapes[c.String()]; known && !strings.HasSuffix(r.Shape(), want) {
				t.Errorf("shape %q, want it to end %q", r.Shape(), want)
			}
		})
	}
}

// The C server sends a notification in a wrapper after the third reply, when
// its own client is idle.
func TestIdleWrapperOfTheCServerIsRefused(t *testing.T) {
	all := captures.From(captures.Backend)
	c := all[slices.IndexFunc(all, func(c captures.Capture) bool { return c.Name == "zstd_notify" })]
	r := NewMessagesClient()
	r.Sent("QQQ")
	_, _ = r.Write(c.Wire)
	if err := r.Close(); !errors.Is(err, Violation("wrapper while idle")) || !strings.HasSuffix(r.Shape(), "z[A] Z A") {
		t.Errorf("got %v after %s", err, r.Shape())
	}
}
