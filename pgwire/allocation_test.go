// Under the race detector sync.Pool drops entries at random, so the codec
// libraries allocate.
//go:build !race

package pgwire_test

import (
	"io"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

func TestNoAllocationPerMessage(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		allowed := 1.0 // klauspost/compress allocates a frame's header.
		if m.extensions().Columns {
			allowed = max(allowed, allocationsOfAQuery(t, m, 20)) // for the plan of a result
		}
		if got := allocationsOfAQuery(t, m, 400); got > allowed {
			t.Errorf("a query of 400 rows allocates %v times, and may %v times", got, allowed)
		}
	})
}

func allocationsOfAQuery(t *testing.T, m mode, rows int) float64 {
	s := newSender(t, m)
	if !m.hasRecords() {
		s.set(setFraming + "=on") // With records it would also empty the table of repeats.
	}
	client := clientOf(t, m, s.greeting, &s.wire, io.Discard)
	row := &pgproto3.DataRow{Values: [][]byte{prose(1, 2000), nil}}
	done := &pgproto3.ReadyForQuery{TxStatus: 'I'}
	encoded, err := row.Encode(nil)
	must(t, err)
	result := make([]byte, rows*len(encoded)+len(ready))
	return testing.AllocsPerRun(20, func() {
		for range rows / 2 {
			must(t, s.Send(row))
			must(t, s.PutMessage('D', encoded[wire.HeaderSize:]))
		}
		must(t, s.Send(done))
		must(t, s.Flush())
		_, err := io.ReadFull(client, result)
		must(t, err)
	})
}

func TestAWarmQueryAllocatesNothingByDefault(t *testing.T) {
	p := newMemoryPair(t, defaultMode, pgwire.NewBudget(1<<30))
	defer p.close()
	reply, room := slices.Concat(orders(1, 12).dataRows(), msg('C', "SELECT 12\x00"), ready), make([]byte, 4<<10)
	for _, asked := range [][]byte{request("SELECT * FROM orders WHERE customer = 4711"), append(execution("s", "4711"), msg('S', "")...)} {
		if n := testing.AllocsPerRun(50, func() {
			for i, turn := range [...][]byte{asked, reply} {
				_, err := p.ends[i].Write(turn)
				must(t, err)
				_, err = io.ReadFull(p.ends[1-i], room[:len(turn)])
				must(t, err)
			}
		}); n > 0 {
			t.Errorf("%q allocates %v times", asked, n)
		}
	}
}
