//go:build linux

package main

import (
	"math"
	"os"
	"strings"
	"testing"
)

func TestVerdicts(t *testing.T) {
	var r report
	r.check("at it", "%.1f", 2, atMost(2))
	r.check("just over", "%.1f", 2.01, atMost(2))
	r.check("under", "%.1f", 1, atLeast(1.5))
	r.check("undefined", "%.1f", math.NaN(), atLeast(1))
	r.check("free", "%.1f", 7, target{})
	const want = `| Figure    | Measured | Target |    Verdict |
| --------- | -------: | -----: | ---------: |
| at it     |      2.0 |    ≤ 2 |        met |
| just over |      2.0 |    ≤ 2 | **missed** |
| under     |      1.0 |  ≥ 1.5 | **missed** |
| undefined |      NaN |    ≥ 1 | **missed** |
| free      |      7.0 |        |            |
`
	if got := r.String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestReplaceBlock(t *testing.T) {
	const other = "<!-- begin b -->\nkept\n<!-- end b -->\n"
	got, err := replaceBlock("text\n<!-- begin a -->\nold\n<!-- end a -->\n"+other, "a", "new\n")
	if want := "text\n<!-- begin a -->\n\nnew\n\n<!-- end a -->\n" + other; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for _, page := range []string{other, "<!-- begin a -->\n", "<!-- end a -->\n<!-- begin a -->\n"} {
		if _, err := replaceBlock(page, "a", ""); err == nil {
			t.Errorf("no error for %q", page)
		}
	}
}

func TestDocsHaveEveryPublishedSection(t *testing.T) {
	page := string(get(os.ReadFile("../../../docs/benchmarks.md")))
	published := get(choose(nil, options{docs: "docs", corpus: "corpus"}))
	for _, s := range published {
		if _, err := replaceBlock(page, s.name, ""); err != nil {
			t.Error(err)
		}
	}
	if got := strings.Count(page, "<!-- begin "); got != len(published) {
		t.Errorf("the page has %d blocks for %d sections", got, len(published))
	}
}
