package pgwire_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/pgwire"
)

func TestOnlyRowsLinger(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		client, server := connect(t, m, &pgwire.Config{Settings: guc.Default(), Linger: time.Hour})
		for _, awaited := range [][]byte{msg('1', ""), msg('s', ""), msg('N', "x"), msg('G', "x"), ready} {
			before := server.Stats().Sent.Wrappers
			for range 3 {
				send(t, server, row)
			}
			if server.Stats().Sent.Wrappers != before {
				t.Fatal("a row left by itself")
			}
			send(t, server, awaited)
			expect(t, client, row, row, row, awaited)
		}
		send(t, server, msg('W', "x"))
		send(t, server, msg('d', "WAL"))
		expect(t, client, msg('W', "x"), msg('d', "WAL"))
		send(t, server, row)
		must(t, server.Close())
		expect(t, client, row)
	})
}

func TestALoneRowArrives(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		client, server := connect(t, m, nil)
		for _, lone := range [][]byte{msg('T', "the answer to Describe and Flush"), row, msg('D', "short")} {
			send(t, server, lone)
			expect(t, client, lone)
		}
	})
}

func TestTheDefaultLingerJoinsATrickleAndEndsWithIt(t *testing.T) {
	const (
		gap  = 300 * time.Microsecond
		rows = 700 // which take ten times the longest linger, and a little more
	)
	eachRoute(t, func(t *testing.T, r route) {
		inBubble(t, func(t *testing.T) {
			server := pgwire.Server(newTape(bytes.NewReader(r.offerPacket(t))), &pgwire.Config{Settings: permissive()})
			defer server.Close()
			expect(t, server, hello)
			send(t, server, greeting)
			for range rows {
				send(t, server, msg('D', string(prose(0, 200))))
				time.Sleep(gap)
			}
			during := server.Stats().Sent.Wrappers
			time.Sleep(2 * time.Millisecond)
			if after := server.Stats().Sent.Wrappers; during != 10 || after != 11 {
				t.Errorf("%d wrappers left during the trickle and %d in all, want 10 and 11", during, after)
			}
		})
	}, toClient)
}

// BenchmarkLoneRow measures how long a row waits when nothing follows it.
func BenchmarkLoneRow(b *testing.B) {
	client, server := connect(b, dataMode, nil)
	for b.Loop() {
		send(b, server, row)
		expect(b, client, row)
	}
}
