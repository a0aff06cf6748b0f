package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

func TestDurationFlag(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30": 30 * time.Second, "0.5": 500 * time.Millisecond, "1m30s": 90 * time.Second,
		"1min": time.Minute, "5 s": 5 * time.Second, "1.5d": 36 * time.Hour, "'2 min'": 2 * time.Minute,
	} {
		var got duration
		if err := got.Set(text); err != nil || time.Duration(got) != want {
			t.Errorf("%q gives %v, %v", text, &got, err)
		}
	}
}

func TestServiceFlagsAsPeopleTypeThem(t *testing.T) {
	for line, want := range map[string]string{
		"":                                  "0 false 10000",
		"--require-tls --allow-trust":       "1 true 10000",
		"--require-tls=on --allow-trust=no": "1 false 10000",
		"--require-tls=off":                 "2 false 10000",
		"--max-connections 010":             "0 false 10",
	} {
		var f serviceFlags
		cmd := new(cobra.Command)
		f.register(cmd, servePort)
		err := cmd.ParseFlags(strings.Fields(line))
		if got := fmt.Sprint(f.admission.requireTLS, f.admission.allowTrust, f.maxConnections); err != nil || got != want {
			t.Errorf("%q gives %s, %v; want %s", line, got, err, want)
		}
	}
}

func TestMemorySize(t *testing.T) {
	for text, want := range map[string]memorySize{
		"256MB": 256 << 20, "256 mb": 256 << 20, "256MiB": 256 << 20, "256M": 256 << 20, "'1.5GB'": 3 << 29,
		"8GB": 8 << 30, "64kB": 64 << 10, "1": 1, "100B": 100,
		"": -1, "MB": -1, "-1MB": -1, "lots": -1, "1e9": -1, "99999TB": -1,
	} {
		got := memorySize(-1)
		if err := got.Set(text); got != want || (err != nil) != (want < 0) {
			t.Errorf("%q gives %d, %v", text, got, err)
		}
	}
}
