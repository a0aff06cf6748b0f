package pgtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNewestServerIsChosen(t *testing.T) {
	root := t.TempDir()
	for version, program := range map[string]string{"9.6": "initdb", "15": "initdb", "17": "psql"} {
		bin := filepath.Join(root, version, "bin")
		Check(t, os.MkdirAll(bin, 0o755))
		Check(t, os.WriteFile(filepath.Join(bin, program), nil, 0o755))
	}
	if got, want := newestBinDir(root), filepath.Join(root, "15", "bin"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestVariableChoosesPostgreSQL(t *testing.T) {
	dir := t.TempDir()
	for _, program := range []string{"initdb", "psql"} {
		Check(t, os.WriteFile(filepath.Join(dir, program), nil, 0o755))
	}
	t.Setenv(binDirVariable, dir)
	if got, err := Find("psql"); got != filepath.Join(dir, "psql") {
		t.Errorf("got %q, %v; want the psql in %s", got, err, dir)
	}
	for _, mistake := range []string{t.TempDir(), "bin"} {
		t.Setenv(binDirVariable, mistake)
		_, err := Find("psql")
		if err == nil || errors.Is(err, ErrMissing) || !strings.Contains(err.Error(), binDirVariable) {
			t.Errorf("%s: got %v, want an error that names the variable and skips no test", mistake, err)
		}
	}
}

// verdict records how a test would have ended.
type verdict struct {
	testing.TB
	text string
}

func (v *verdict) Skip(args ...any)  { v.text = "skip: " + fmt.Sprint(args...) }
func (v *verdict) Fatal(args ...any) { v.text = "fail: " + fmt.Sprint(args...) }

func TestMissingProgramFailsOnlyInCI(t *testing.T) {
	for ci, want := range map[string]string{"": "skip: ", "true": "fail: "} {
		t.Setenv("CI", ci)
		v := &verdict{TB: t}
		Program(v, "pg_no_such_program")
		if !strings.HasPrefix(v.text, want) || !strings.Contains(v.text, "apt-get install postgresql") {
			t.Errorf("CI=%q: got %q, want %q and a hint", ci, v.text, want)
		}
	}
}
