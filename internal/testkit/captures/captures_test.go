package captures

import (
	"io/fs"
	"slices"
	"testing"
)

func all() []Capture { return append(From(Backend), From(Frontend)...) }

func TestIndexListsEveryFile(t *testing.T) {
	var listed []string
	for _, c := range all() {
		listed = append(listed, "testdata/"+c.String()+".bin")
	}
	slices.Sort(listed)
	present, err := fs.Glob(files, "testdata/*/*.bin")
	if err != nil || !slices.Equal(listed, present) {
		t.Errorf("listed %q, present %q, error %v", listed, present, err)
	}
}

// The wire bytes pass for the plain form only where nothing was compressed.
func TestVerify(t *testing.T) {
	for _, c := range all() {
		uncompressed := len(c.Wire) == c.PlainSize
		if err := c.Verify(c.Wire); (err == nil) != uncompressed {
			t.Errorf("%s, uncompressed %t: %v", c, uncompressed, err)
		}
	}
}
