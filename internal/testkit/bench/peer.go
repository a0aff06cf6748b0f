//go:build linux && clibs

package main

import (
	"time"

	"github.com/pgpress/pgpress/internal/testkit/bench/cpeer"
)

var cLibraries = cpeer.Versions()

// A peer is the C sender and receiver of one reply.
type peer struct{ c *cpeer.Peer }

func newPeer(d cpeer.Design, reply []byte) peer { return peer{get(cpeer.New(d, reply))} }

func (p peer) time() cost { return cost{write: timeOf(p.c.Write), read: timeOf(p.c.Read)} }

// timeCodecAlone gives a bound on reading that no client reaches.
func (p peer) timeCodecAlone() cost { return cost{read: timeOf(p.c.Decompress)} }

func (p peer) close() { p.c.Close() }

func timeOf(task func() error) time.Duration {
	start := cpuTime()
	must(task())
	return cpuTime() - start
}
