package pgwire_test

import (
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

// BenchmarkLoneRow measures how long a row waits when nothing follows it.
func BenchmarkLoneRow(b *testing.B) {
	client, server := connect(b, dataMode, nil)
	for b.Loop() {
		send(b, server, row)
		expect(b, client, row)
	}
}
