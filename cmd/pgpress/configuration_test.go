package main

import (
	"errors"
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/guc"
)

func TestVariablesStandForFlags(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ variable, line, want string }{
		{"PGPRESS_DRAIN_TIMEOUT=soon", "serve", "invalid PGPRESS_DRAIN_TIMEOUT: expected a time"},
		{"PGPRESS_DRAIN_TIMEOUT=soon", "serve --drain-timeout 1", "--upstream is required, as in --upstream localhost:5432\n"},
		{"PGPRESS_DRAIN_TIMEOUT=", "serve", "--upstream is required"},
		{"PGPRESS_ALLOW=10.0.0.0/8, nowhere", "connect", `invalid PGPRESS_ALLOW: "nowhere"`},
		{"PGPRESS_UPSTREAM=u:secret@db:x", "connect", "(with PGPRESS_UPSTREAM from the environment)"},
		{"PGPRESS_COMPRESSION=brotli", "run --upstream 127.0.0.1:1 true", "(with PGPRESS_COMPRESSION from the environment)"},
		{"PGPRESS_JSON=maybe", "measure", "invalid PGPRESS_JSON"},
		{"PGPRESS_COMMAND=SELECT 1", "measure 127.0.0.1:1 --listen 127.0.0.1:99999", `the port "99999"`},
		{"PGPRESS_COMMAND=SELECT 1", "measure 127.0.0.1:x -- true", "invalid port"},
		{"PGPRESS_LISTEN=7433", "measure --listen 7433 -- true", "--listen cannot go with"},
	} {
		cmd := command(t, strings.Fields(tc.line)...)
		cmd.Env = append(cmd.Env, tc.variable)
		out, _ := cmd.CombinedOutput()
		if got := string(out); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(got, tc.want) || strings.Contains(got, "secret") {
			t.Errorf("%s pgpress %s: %v, with %q; want %q", tc.variable, tc.line, cmd.ProcessState, got, tc.want)
		}
	}
}

func TestListsOfSettings(t *testing.T) {
	apart := []string{"protocol_backend_compression_allowed_algorithms=zstd, lz4", "protocol_backend_compression=zstd:level=3", "pgpress.max_window = 1 MB"}
	want, err := parseSettings(apart)
	if err != nil {
		t.Fatal(err)
	}
	for _, separator := range []string{" ", ",", "; ", "\n"} {
		list := strings.Join(apart, separator)
		if got, err := parseSettings([]string{list}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v", list, got, err)
		}
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"connect -Z ":                       "\nzstd\n",
		"run --format ":                     "data\nmessages\n",
		"connect --scope ":                  "rows\nall\n",
		"serve -c ":                         "\npgpress.max_level=\n",
		"serve -c pgpress.allow_scope_all=": "pgpress.allow_scope_all=on\n",
	} {
		if out, err := command(t, strings.Split("__complete "+line, " ")...).Output(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("pgpress %s completes to %q, %v; want %q", line, out, err, want)
		}
	}
}

func TestCompletionKnowsEverySetting(t *testing.T) {
	settings := guc.Default()
	var unknown *guc.Error
	if !errors.As(settings.Set("pgpress.none", ""), &unknown) {
		t.Fatal("an unknown setting was accepted")
	}
	_, list, _ := strings.Cut(strings.TrimSuffix(unknown.Hint, "."), " are ")
	names := slices.Sorted(strings.SplitSeq(list, ", "))
	if offered := slices.Sorted(maps.Keys(settingChoices)); !slices.Equal(offered, names) {
		t.Errorf("completion offers %q, and the settings are %q", offered, names)
	}
	for name, choices := range settingChoices {
		for _, choice := range choices {
			if _, err := parseSettings([]string{name + "=" + choice}); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestRecordedCommit(t *testing.T) {
	stamp := []debug.BuildSetting{{Key: "vcs.revision", Value: "354b397d485918ef"}}
	for want, info := range map[string]*debug.BuildInfo{
		"(devel), commit 354b397d485918ef": {Main: debug.Module{Version: "(devel)"}, Settings: stamp},
		"v1.2.3":                           {Main: debug.Module{Version: "v1.2.3"}},

		"v0.0.0-20261226115239-354b397d4859, commit 354b397d4859":   {Main: debug.Module{Version: "v0.0.0-20261226115239-354b397d4859"}},
		"v1.2.4-0.20261226115239-354b397d4859, commit 354b397d4859": {Main: debug.Module{Version: "v1.2.4-0.20261226115239-354b397d4859"}},
	} {
		if got := recordedBuild(info).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
