package guc_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/startup"
)

const (
	method    = "protocol_backend_compression"
	threshold = method + "_threshold"
	number    = method + "_number_messages"
	framing   = method + "_transaction_frame"
	allowed   = method + "_allowed_algorithms"
)

func ExampleSettings_Set() {
	settings := guc.Default()
	fmt.Println(settings.Set("protocol_backend_compression_threshold", "8kB"), settings.Threshold)
	fmt.Println(settings.Set("pgpress.max_level", "23"))
	// Output:
	// <nil> 8192
	// invalid value for parameter "pgpress.max_level": 23 is outside the valid range (0 .. 22)
}

func session(t *testing.T, server guc.Settings, given ...startup.Parameter) *guc.Session {
	t.Helper()
	s, err := guc.NewSession(server, given, func(compress.Method) error { return nil })
	must(t, err)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shows(t *testing.T, s *guc.Session, name, want string) {
	t.Helper()
	if got, err := s.Show(name); got != want || err != nil {
		t.Errorf("SHOW %s gives %q, %v; want %q", name, got, err, want)
	}
}

func refuses(t *testing.T, err error, code string, mentions ...string) {
	t.Helper()
	var e *guc.Error
	if !errors.As(err, &e) || e.Response("ERROR").Code != code {
		t.Fatalf("got %#v, want SQLSTATE %s", err, code)
	}
	for _, text := range mentions {
		if !strings.Contains(e.Error(), text) {
			t.Errorf("%q does not mention %q", e, text)
		}
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct {
		name, shown string
		typed       []string
	}{
		{method, "zstd:9", []string{"zstd:9", "'ZSTD:9'", ` "zstd: level=9," `}},
		{threshold, "8kB", []string{"8192", "8kB", "8 KB", "'8kb'", "0x2000", "8192B", "0.0078125MB"}},
		{number, "2000", []string{"2000", " +2000 ", "'2000'", "2_000"}},
		{framing, "on", []string{"on", "ON", "true", "t", "Yes", "1", "'on'"}},
		{framing, "off", []string{"off", "False", "no", "0"}},
		{allowed, "lz4,zstd", []string{"lz4,zstd", " LZ4 , zstd, ", `"lz4","zstd"`, "'lz4, zstd'", "none,lz4,zstd,lz4"}},
		{allowed, "none", []string{"none", "", "''"}},
		{"protocol_compression", "off", []string{"off", "none", "false"}},
		{"protocol_compression", "zstd", []string{"ZSTD", "on"}},
		{"pgpress.max_window", "128MB", []string{"128MB", "131072kB"}},
		{"pgpress.max_window", "8MB", []string{"0"}},
		{" PGPRESS.Max-Level ", "19", []string{"19"}},
	} {
		for _, typed := range c.typed {
			settings := guc.Default()
			must(t, settings.Set(c.name, typed))
			shows(t, session(t, settings), c.name, c.shown)
		}
	}
}

func TestBadValuesChangeNothing(t *testing.T) {
	for _, c := range [][4]string{
		{method, "bogus", "42601", "zstd, lz4"},
		{method, "zstd:23", "42601", "to 22"},
		{method, "zstd:workers=2", "0A000", "workers"},
		{threshold, "-1", "22023", "0 .. 2147483647"},
		{threshold, "2GB", "22023", "below 2GB"},
		{threshold, "8 kilobytes", "22023", "kB"},
		{threshold, "NaN kB", "22023", "kB"},
		{number, "many", "22023", "integer"},
		{framing, "o", "22023", "on or off"},
		{allowed, "zstd,brotli", "22023", "brotli"},
		{"protocol_compression", "lz4", "22023", "zstd or off"},
		{"pgpress.max_window", "8", "22023", "64kB .. 128MB"},
		{"protocol_backend_compressoin", "zstd", "42704", method + ","},
	} {
		settings := guc.Default()
		refuses(t, settings.Set(c[0], c[1]), c[2], c[0], c[3])
		if !reflect.DeepEqual(settings, guc.Default()) || !guc.Owns(c[0]) {
			t.Errorf("%v left %+v", c, settings)
		}
	}
	refuses(t, (&guc.Settings{Threshold: -1}).Validate(), "22023", threshold)
}

func TestAClientIsHeldToTheServersLimits(t *testing.T) {
	server := guc.Default()
	must(t, server.Set(allowed, "zstd"))
	must(t, server.Set(method, "zstd:12"))
	s := session(t, server)
	before := s.Current()
	refuses(t, s.Set(method, "lz4"), "0A000", allowed, "zstd")
	refuses(t, s.Set(method, "gzip"), "0A000", "gzip")
	refuses(t, s.Set(method, "5"), "0A000", "gzip")
	refuses(t, s.SetLocal(method, "zstd:10"), "0A000", "pgpress.max_level")
	for _, name := range []string{allowed, "protocol_compression", "pgpress.max_level", "pgpress.max_window"} {
		refuses(t, s.Set(name, "0"), "42501", name)
		refuses(t, s.Reset(name), "42501", name)
	}
	if s.Current() != before {
		t.Error("a refusal changed the settings")
	}
	shows(t, s, method, "zstd:12") // The limit is on clients, not on the server's own choice.
	refuses(t, session(t, guc.Settings{}).Set(method, "zstd"), "0A000", "none")
}

func TestTransactions(t *testing.T) {
	s := session(t, guc.Default(), startup.Parameter{Name: number, Value: "1"})
	set := func(v string) func() { return func() { must(t, s.Set(number, v)) } }
	local := func(v string) func() { return func() { must(t, s.SetLocal(number, v)) } }
	at := func(f func(string), name string) func() { return func() { f(name) } }
	for i, step := range []struct {
		do   func()
		want string
	}{
		{local("9"), "1"}, {set("2"), "2"}, {s.Rollback, "2"},
		{s.Begin, "2"}, {set("3"), "3"}, {s.Begin, "3"}, {s.Rollback, "2"},
		{s.Begin, "2"}, {set("3"), "3"}, {local("4"), "4"}, {s.Commit, "3"},
		{s.Begin, "3"}, {local("4"), "4"}, {set("5"), "5"}, {s.Commit, "5"},
		{s.Begin, "5"}, {at(s.Savepoint, "a"), "5"}, {set("6"), "6"}, {at(s.Savepoint, "a"), "6"}, {local("7"), "7"},
		{at(s.RollbackTo, "b"), "7"}, {at(s.RollbackTo, "a"), "6"}, {set("8"), "8"}, {at(s.RollbackTo, "a"), "6"},
		{at(s.Release, "a"), "6"}, {at(s.RollbackTo, "a"), "5"},
		{s.ResetAll, "1"}, {s.Rollback, "5"}, {func() { must(t, s.Reset(number)) }, "1"},
	} {
		step.do()
		if got, _ := s.Show(number); got != step.want {
			t.Fatalf("step %d gives %s, want %s", i, got, step.want)
		}
	}
}

func TestRestoringAForbiddenMethodGivesNone(t *testing.T) {
	s := session(t, guc.Default(), startup.Parameter{Name: method, Value: "zstd"})
	narrowed := guc.Default()
	s.Begin()
	must(t, s.SetLocal(method, "lz4"))
	must(t, narrowed.Set(allowed, "lz4"))
	must(t, s.Reload(narrowed))
	shows(t, s, method, "lz4")
	s.Commit()
	shows(t, s, method, "none")
	shows(t, s, allowed, "lz4")
}

func TestSplitOptions(t *testing.T) {
	for _, c := range [][3]string{
		{"-c  work_mem=1MB ", "[]", "-c  work_mem=1MB "},
		{"-c " + method + "=lz4", "[{" + method + " lz4}]", ""},
		{"-e -c" + method + `=zstd:level=1,\ long  -c search_path=a\ b`, "[{" + method + " zstd:level=1, long}]", `-e -c search_path=a\ b`},
		{"--pgpress.max-level=3 --geqo=off -c", "[{pgpress.max-level 3}]", "--geqo=off -c"},
		{`-c a=\\ -cPGPRESS.x=\`, "[{PGPRESS.x }]", `-c a=\\`},
	} {
		if ours, rest := startup.SplitOptions(c[0], guc.Owns); fmt.Sprint(ours) != c[1] || rest != c[2] {
			t.Errorf("%q gives %v and %q", c[0], ours, rest)
		}
	}
}
