//go:build linux && clibs

package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/bench/cpeer"
	"github.com/pgpress/pgpress/internal/wire"
)

// A peer that skipped some of the work would be no yardstick.
func TestPeerCarriesTheWholeReply(t *testing.T) {
	var rows []byte
	for i := range uint64(60_000) {
		rows = wire.Append(rows, wire.DataRow, fmt.Appendf(nil, "row %x", i*0x9e3779b97f4a7c15))
	}
	reply := asReply(slices.Concat(rows, hugeRow(rows, 300_000)))
	c := get(cpeer.New(reply))
	defer c.Close()
	s := newSession(standardMode, defaults(), atEndOfReply)
	defer s.close()
	s.wires[server].Write(c.Wire)
	s.verify(turn{sender: server, plain: reply})
	if len(c.Wire) >= len(reply) {
		t.Errorf("%d bytes became %d", len(reply), len(c.Wire))
	}
	for _, again := range []func() error{c.Write, c.Read, c.Read} {
		if err := again(); err != nil {
			t.Error(err)
		}
	}
}
