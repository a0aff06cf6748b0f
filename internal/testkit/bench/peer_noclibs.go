//go:build linux && !clibs

package main

import (
	"errors"
	"time"
)

const cLibraries = "no C libraries"

// A peer cannot be had in this build.
type peer struct {
	time  trial
	close func()
}

var needsC = failure{errors.New("this section needs the C libraries: build with -tags clibs")}

func newPeer([]byte) peer { panic(needsC) }

func asStreams(streamCodec, conversation) (int, time.Duration) { panic(needsC) }
