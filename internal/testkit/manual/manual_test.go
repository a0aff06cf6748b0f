package manual

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

const root = "../../.."

var goBlock = regexp.MustCompile("(?ms)^[ \t]*```go(?:lang)?\n(.*?)^[ \t]*```")

func TestEachGoSnippetIsAnExcerpt(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	pgtest.Check(t, err)
	sources := compiledSources(t)
	snippets := 0
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(page)
		pgtest.Check(t, err)
		for _, block := range goBlock.FindAllStringSubmatch(string(text), -1) {
			snippets++
			excerpt := withoutIndentation(block[1])
			if !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, excerpt) }) {
				t.Errorf("%s: no Go file has these lines:\n%s", filepath.Base(page), block[1])
			}
		}
	}
	if snippets == 0 {
		t.Error("no snippet was found")
	}
}

// compiledSources returns the Go files, tests included, that build without tags.
func compiledSources(t *testing.T) (sources []string) {
	pgtest.Check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case filepath.Ext(path) != ".go":
			return nil
		}
		isCompiled, err := build.Default.MatchFile(filepath.Split(path))
		if err != nil || !isCompiled {
			return err
		}
		text, err := os.ReadFile(path)
		sources = append(sources, withoutIndentation(string(text)))
		return err
	}))
	return sources
}

// withoutIndentation begins and ends with a line break, so that only whole lines match.
func withoutIndentation(text string) string {
	var flat strings.Builder
	flat.WriteString("\n")
	for line := range strings.Lines(text) {
		flat.WriteString(strings.TrimSpace(line) + "\n")
	}
	return flat.String()
}
