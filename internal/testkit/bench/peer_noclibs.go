//go:build linux && !clibs

package main

import (
	"errors"

	"github.com/pgpress/pgpress/internal/testkit/bench/cpeer"
)

const cLibraries = "no C libraries"

// A peer cannot be had in this build.
type peer struct {
	time, timeCodecAlone trial
	close                func()
}

func newPeer(cpeer.Design, []byte) peer {
	panic(failure{errors.New("this section needs libzstd and liblz4: build with -tags clibs")})
}
