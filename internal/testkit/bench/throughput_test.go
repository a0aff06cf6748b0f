//go:build linux && clibs

package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/bench/cpeer"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// A peer that skipped some of the work would be no yardstick.
func TestPeerCarriesTheWholeReply(t *testing.T) {
	var rows []byte
	for i := range uint64(60_000) {
		rows = wire.Append(rows, wire.DataRow, fmt.Appendf(nil, "row %x", i*0x9e3779b97f4a7c15))
	}
	reply := asReply(slices.Concat(rows, hugeRow(rows, 300_000)))
	for _, m := range modes {
		if m.offer.Extensions != (negotiate.Extensions{}) {
			continue
		}
		t.Run(m.name, func(t *testing.T) {
			c, s := get(cpeer.New(m.peer, reply)), newSession(m, defaults())
			defer c.Close()
			defer s.close()
			if s.verify(c.Wire, reply); len(c.Wire) >= len(reply) {
				t.Errorf("%d bytes became %d", len(reply), len(c.Wire))
			}
			for _, again := range []func() error{c.Write, c.Read, c.Decompress, c.Read} {
				if err := again(); err != nil {
					t.Error(err)
				}
			}
		})
	}
}
