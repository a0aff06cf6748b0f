package pgwire_test

import (
	"bytes"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/resource"
	"github.com/pgpress/pgpress/pgwire"
)

// senderWith returns a server that has started up and shares a budget.
func (m mode) senderWith(t *testing.T, budget *pgwire.Budget) (*pgwire.Conn, *tape) {
	raw := newTape(bytes.NewReader(m.offerPacket(t)))
	server := pgwire.Server(raw, &pgwire.Config{Settings: permissive(), Linger: -1, Budget: budget})
	expect(t, server, hello)
	send(t, server, greeting)
	raw.written.Reset()
	return server, raw
}

func TestSendersStayWithinTheirBudget(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		// The clock stands still, so no sender is parked for being idle.
		inBubble(t, func(t *testing.T) { fillBudget(t, m) })
	})
}

func fillBudget(t *testing.T, m mode) {
	const limit = 8 << 20
	rows := orders(1, 300).dataRows()
	m.offer.Format = agree(t, m).Format
	m.offer.Extensions = agree(t, m).Paired().Extensions
	m.offer.Method = compress.Method{Algorithm: m.algorithm(), Level: 9}
	budget := pgwire.NewBudget(limit)
	var servers []*pgwire.Conn
	held := 0
	for range 20 {
		server, raw := m.senderWith(t, budget)
		send(t, server, rows)
		send(t, server, rows)
		held += heldBy(server)
		servers = append(servers, server)
		if raw.written.Len() > len(rows) {
			t.Fatalf("%d bytes take %d", 2*len(rows), raw.written.Len())
		}
		route{mode: m}.accepts(t, &raw.written, bounds{}, slices.Concat(rows, rows))
	}
	if stats := budget.Stats(); held > limit+len(servers)*withoutCodec || stats.InUse > limit || stats.CheaperBytes == 0 {
		t.Errorf("the senders hold %d bytes, and the budget reads %+v", held, stats)
	}
	for _, server := range servers {
		must(t, server.Close())
	}
	if stats := budget.Stats(); stats.InUse != 0 {
		t.Errorf("after Close the budget reads %+v", stats)
	}
}

func TestWithoutMemoryOrATurnRowsGoPlain(t *testing.T) {
	reply := append(orders(1, 2000).dataRows(), ready...)
	for resource.Encoding.Try() {
		defer resource.Encoding.Done()
	}
	eachMode(t, func(t *testing.T, m mode) {
		budget := pgwire.NewBudget(0)
		server, raw := m.senderWith(t, budget)
		defer server.Close()
		send(t, server, reply)
		if stats := budget.Stats(); stats.PlainBytes < int64(len(reply))*9/10 {
			t.Errorf("after %d bytes the budget reads %+v", len(reply), stats)
		}
		route{mode: m}.accepts(t, &raw.written, bounds{}, reply)
	})
}

func TestACrowdThatWaitsForTurnsDoesNotCountOnTheSameMemory(t *testing.T) {
	const crowd, limit = 20, 8 << 20
	reply := append(orders(1, 2000).dataRows(), ready...)
	eachMode(t, func(t *testing.T, m mode) {
		budget := pgwire.NewBudget(limit)
		var senders sync.WaitGroup
		defer senders.Wait()
		for resource.Encoding.Try() {
			defer resource.Encoding.Done()
		}
		finished := make(chan error, crowd)
		for range crowd {
			server, _ := m.senderWith(t, budget)
			senders.Go(func() {
				defer server.Close()
				_, err := server.Write(reply)
				finished <- err
			})
		}
		select {
		case err := <-finished:
			must(t, err)
		case <-time.After(time.Minute):
			t.Fatal("every sender waits for a turn")
		}
		if stats := budget.Stats(); stats.InUse == 0 || stats.PlainBytes == 0 {
			t.Errorf("the budget reads %+v", stats)
		}
	})
}

func TestAShortReplyNeedsNoTurn(t *testing.T) {
	for resource.Encoding.Try() {
		defer resource.Encoding.Done()
	}
	reply := replyOf(orders(1, 100))
	eachRoute(t, func(t *testing.T, r route) {
		if sent := r.sent(t, reply); len(sent) > len(reply)*2/3 {
			t.Errorf("%d bytes take %d", len(reply), len(sent))
		}
	}, toClient)
}

func TestAStalledSenderGivesItsMemoryBack(t *testing.T) {
	rows := orders(1, 1000).dataRows()
	eachMode(t, func(t *testing.T, m mode) {
		inBubble(t, func(t *testing.T) {
			budget := pgwire.NewBudget(64 << 20)
			server, raw := m.senderWith(t, budget)
			defer server.Close()
			stall := &stall{resumed: make(chan struct{})}
			raw.Writer = stall
			written := background(func() error { _, err := server.Write(rows); return err })
			synctest.Wait()
			busy := budget.Stats().InUse
			time.Sleep(7 * time.Second)
			if stalled := budget.Stats().InUse; busy == 0 || stalled > 0 {
				t.Errorf("the sender holds %d bytes, and then %d", busy, stalled)
			}
			close(stall.resumed)
			must(t, written())
			route{mode: m}.accepts(t, &stall.taken, bounds{}, rows)
		})
	})
}

// A stall is a socket that takes nothing until it is resumed.
type stall struct {
	resumed chan struct{}
	taken   bytes.Buffer
}

func (s *stall) Write(p []byte) (int, error) {
	<-s.resumed
	return s.taken.Write(p)
}
