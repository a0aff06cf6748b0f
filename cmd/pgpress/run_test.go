package main

import (
	"cmp"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
	"github.com/pgpress/pgpress/negotiate"
)

func TestClosingLine(t *testing.T) {
	login := func(compressed, plain, wire int64) proxy.Totals {
		half := proxy.Bytes{Plain: plain / 2, Wire: wire / 2}
		return proxy.Totals{Connections: 1, Logins: 1, Compressed: compressed, Traffic: proxy.Traffic{ToClient: half, ToServer: half}}
	}
	for _, tc := range []struct {
		totals proxy.Totals
		mode   negotiate.Mode
		want   string
	}{
		{proxy.Totals{}, negotiate.Prefer, "warning: nothing connected"},
		{proxy.Totals{Connections: 1}, negotiate.Prefer, "saved 0 B: no login"},
		{login(1, 4e6, 1e6), negotiate.Prefer, "saved 3.0 MB of 4.0 MB (75.0%); 1.0 MB crossed"},
		{login(0, 800, 800), negotiate.Off, "saved 0 B of 800 B (0.0%); 800 B crossed the network; compression is off"},
		{login(0, 800, 1000), negotiate.Prefer, "saved -200 B of 800 B (-25.0%); 1.0 kB crossed the network; the upstream did not agree"},
		{login(1, 800, 820), negotiate.Require, "saved -20 B of 800 B (-2.5%); 820 B crossed"},
	} {
		if got := closingLine(tc.totals, tc.totals.Both().Wire, negotiate.Offer{Mode: tc.mode}); !strings.HasPrefix(got, tc.want) {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}

func TestCommandMayHoldDashes(t *testing.T) {
	for _, line := range []string{"env -- psql", "--columns psql", "--columns -- true", "--trace -- env -- psql"} {
		cmd := newRunCommand()
		if err := cmp.Or(cmd.ParseFlags(strings.Fields(line)), cmd.ValidateArgs(cmd.Flags().Args())); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}
