package api

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add new exports to api.txt")

const module = "github.com/pgpress/pgpress/"

var public = []string{"compress", "guc", "negotiate", "pgwire", "pgwire/metrics", "pgwire/pgxpress"}

func TestTheAPIOnlyGrows(t *testing.T) {
	file, err := os.ReadFile("api.txt")
	if err != nil {
		t.Fatal(err)
	}
	promised := slices.Collect(strings.Lines(string(file)))
	current := exports(t)
	for _, line := range promised {
		if !slices.Contains(current, line) {
			t.Errorf("promised, but removed or changed: %s", line)
		}
	}
	if *update && !t.Failed() {
		if err := os.WriteFile("api.txt", []byte(strings.Join(current, "")), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range current {
		if !slices.Contains(promised, line) {
			t.Errorf("exported, but not yet promised (use -update): %s", line)
		}
	}
}

func exports(t *testing.T) (lines []string) {
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		compiled, err := exec.Command("go", "list", "-export", "-f={{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(compiled)))
	})
	for _, path := range public {
		pkg, err := packages.Import(module + path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				for _, fact := range describe(object) {
					lines = append(lines, fmt.Sprintf("%s.%s%s\n", pkg.Name(), name, fact))
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// describe returns what a program may rely on, each fact to follow the object's name.
func describe(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf(" const %s = %s", spell(object.Type()), object.Val())}
	case *types.TypeName:
		return describeType(object.Type())
	}
	return []string{" " + spell(object.Type())}
}

func describeType(named types.Type) (facts []string) {
	for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		if m := method.Obj(); m.Exported() {
			facts = append(facts, fmt.Sprintf(".%s %s", m.Name(), spell(m.Type())))
		}
	}
	fields, isStruct := named.Underlying().(*types.Struct)
	if !isStruct {
		// An interface is one fact, since a new method breaks its implementations.
		return append(facts, " type "+spell(named.Underlying()))
	}
	for field := range fields.Fields() {
		if field.Exported() {
			facts = append(facts, fmt.Sprintf(".%s %s", field.Name(), spell(field.Type())))
		}
	}
	return append(facts, " type struct")
}

// spell writes a type. It leaves out a function's parameter names, which may change.
func spell(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		t = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	return types.TypeString(t, (*types.Package).Name)
}

func unnamed(parameters *types.Tuple) *types.Tuple {
	var bare []*types.Var
	for v := range parameters.Variables() {
		bare = append(bare, types.NewParam(token.NoPos, nil, "", v.Type()))
	}
	return types.NewTuple(bare...)
}
