package main

import (
	"cmp"
	"regexp"
	"runtime"
	"runtime/debug"

	"github.com/prometheus/client_golang/prometheus"
)

// A build without git can set these, with -ldflags "-X main.version=v1.2.3 -X main.commit=HASH".
var version, commit string

// pseudoVersion matches the end of a version that Go has made from a time and a commit.
var pseudoVersion = regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})(\+.*)?$`)

// A build says which source the binary was made from.
type build struct {
	version string
	commit  string // empty if Go has not recorded it
}

func thisBuild() build {
	var recorded build
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = recordedBuild(info)
	}
	return build{version: cmp.Or(version, recorded.version, "(devel)"), commit: cmp.Or(commit, recorded.commit)}
}

// recordedBuild takes the commit from git's stamp. "go install module@commit"
// leaves no stamp, but has the commit in its version.
func recordedBuild(info *debug.BuildInfo) build {
	b := build{version: info.Main.Version}
	if match := pseudoVersion.FindStringSubmatch(b.version); match != nil {
		b.commit = match[1]
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			b.commit = setting.Value
		}
	}
	return b
}

func (b build) String() string {
	if b.commit == "" {
		return b.version
	}
	return b.version + ", commit " + b.commit
}

func (b build) metric() prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name:        "pgpress_build_info",
		Help:        "Always 1. The labels say what the binary was built from.",
		ConstLabels: prometheus.Labels{"version": b.version, "commit": b.commit, "go_version": runtime.Version()},
	}, func() float64 { return 1 })
}
