//go:build linux && clibs

package main

import (
	"time"

	"github.com/pgpress/pgpress/internal/testkit/bench/cpeer"
	"github.com/pgpress/pgpress/internal/testkit/clib"
)

var cLibraries = cpeer.Version()

// A peer is the C sender and receiver of one reply.
type peer struct{ c *cpeer.Peer }

func newPeer(reply []byte) peer { return peer{get(cpeer.New(reply))} }

func (p peer) time() cost { return cost{write: timeOf(p.c.Write), read: timeOf(p.c.Read)} }

func (p peer) close() { p.c.Close() }

// asStreams compresses each direction as one stream, which it flushes after each turn.
func asStreams(codec streamCodec, talk conversation) (size int, took time.Duration) {
	var streams [2]clib.Encoder // by side
	for i := range streams {
		if codec == zlibStream {
			streams[i] = get(clib.NewSSHEncoder())
		} else {
			streams[i] = get(clib.NewZstdEncoder(clib.ZstdOptions{Level: 3, WindowLog: 20}))
		}
		defer streams[i].Close()
	}
	var out []byte
	for _, t := range talk {
		start := cpuTime()
		out = get(streams[t.sender].Encode(out[:0], t.plain, clib.Flush))
		took += cpuTime() - start
		size += len(out)
	}
	return size, took
}

func timeOf(task func() error) time.Duration {
	start := cpuTime()
	must(task())
	return cpuTime() - start
}
