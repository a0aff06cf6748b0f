//go:build linux && !clibs

package main

import "errors"

const cLibraries = "no C libraries"

func (*bench) throughput(*report) {
	must(errors.New("the throughput section needs libzstd and liblz4: build with -tags clibs"))
}
