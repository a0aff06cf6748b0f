package sqltext

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	const trigger = "CREATE TRIGGER t AFTER INSERT ON a BEGIN SELECT CASE WHEN 1 THEN 2 END; DELETE FROM b; END"
	for sql, want := range map[string][]string{
		"":                               nil,
		" ;; -- ping":                    nil,
		"SELECT 1;SELECT 2;":             {"SELECT 1", "SELECT 2"},
		"SELECT 'a;''b' ; /* ; */ END":   {"SELECT 'a;''b'", "END"},
		"SELECT \";\", [;], `;` -- ;\n;": {"SELECT \";\", [;], `;`"},
		trigger + "; SELECT 1":           {trigger, "SELECT 1"},
	} {
		statements, err := Split(sql)
		if err != nil {
			t.Fatalf("%q: %v", sql, err)
		}
		var got []string
		for _, statement := range statements {
			got = append(got, statement.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", sql, got, want)
		}
	}
}

func TestSplitRefusesOpenQuotes(t *testing.T) {
	for _, sql := range []string{"'", "SELECT 'a''", `SELECT "a`, "SELECT [a"} {
		if _, err := Split(sql); err == nil {
			t.Errorf("%q: no error", sql)
		}
	}
}

func TestParser(t *testing.T) {
	statements, err := Split(`SET Pg."A""b" TO 'It''s' extra`)
	if err != nil {
		t.Fatal(err)
	}
	p := NewParser(statements[0].Tokens)
	p.Expect("set local", "set")
	path := p.Path()
	p.Expect("=", "to")
	if value := p.Value(); value != "It's" || !slices.Equal(path, []string{"pg", `A"b`}) {
		t.Errorf("got %q = %q", path, value)
	}
	if err := p.End(); err == nil || err.Error() != `syntax error at or near "extra"` {
		t.Errorf("End: %v", err)
	}
}
