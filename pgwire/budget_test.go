package pgwire_test

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/flow"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/internal/resource"
	"github.com/pgpress/pgpress/internal/wire"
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

// takeAllTurns returns the function that gives them back.
func takeAllTurns() (giveBack func()) {
	accounts := make([]resource.Account, max(runtime.GOMAXPROCS(0)-1, 1))
	for i := range accounts {
		resource.Encoding.Wait(&accounts[i])
	}
	return func() {
		for i := range accounts {
			resource.Encoding.Done(&accounts[i])
		}
	}
}

func TestACrowdWaitsForItsTurnsWithinTheBudget(t *testing.T) {
	const crowd, limit = 20, 8 << 20
	reply := append(orders(1, 2000).dataRows(), ready...)
	eachMode(t, func(t *testing.T, m mode) {
		inBubble(t, func(t *testing.T) {
			budget := pgwire.NewBudget(limit)
			giveBack := takeAllTurns()
			sent := map[*tape]func() error{}
			for range crowd {
				server, raw := m.senderWith(t, budget)
				defer server.Close()
				sent[raw] = background(func() error { _, err := server.Write(reply); return err })
			}
			synctest.Wait()
			waiting := budget.Stats()
			giveBack()
			for raw, written := range sent {
				if must(t, written()); raw.written.Len() > len(reply)*2/3 {
					t.Errorf("%d bytes take %d", len(reply), raw.written.Len())
				}
				route{mode: m}.accepts(t, &raw.written, bounds{}, reply)
			}
			if waiting.InUse == 0 || waiting.InUse > limit {
				t.Errorf("the budget read %+v", waiting)
			}
		})
	})
}

func TestWithoutMemoryAShortReplyBorrowsNoneAndNeedsNoTurn(t *testing.T) {
	defer takeAllTurns()()
	reply := replyOf(orders(1, 14))
	server, raw := mode{}.senderWith(t, pgwire.NewBudget(0))
	defer server.Close()
	if send(t, server, reply); server.Stats().Sent.Frames > 0 || raw.written.Len() > len(reply)*2/3 {
		t.Errorf("%d bytes take %+v", len(reply), server.Stats().Sent)
	}
	route{}.accepts(t, &raw.written, bounds{}, reply)
}

func TestAReceiverThatIsShortOfMemoryIsSentNoState(t *testing.T) {
	const limit = 5 << 20
	budget, rows := pgwire.NewBudget(limit), orders(1, 1000).dataRows()
	var clients []*pgwire.Conn
	for range 10 {
		near, far := socketPair(t)
		client, server := pgwire.Client(near, &pgwire.ClientConfig{Budget: budget}), pgwire.Server(far, unbuffered())
		defer server.Close()
		logIn(t, client, server)
		send(t, client, msg('Q', "TABLE orders\x00"))
		expect(t, server, msg('Q', "TABLE orders\x00"))
		send(t, server, rows)
		expect(t, client, rows)
		if received := client.Stats().Received; received.WireBytes > received.PlainBytes/3 {
			t.Errorf("the client has received %+v", received)
		}
		clients = append(clients, client)
	}
	if used := budget.Stats().InUse; used == 0 || used > limit {
		t.Errorf("in the middle of their results, the clients hold %d bytes", used)
	}
	for _, client := range clients {
		must(t, client.Close())
	}
	if used := budget.Stats().InUse; used != 0 {
		t.Errorf("after Close they hold %d bytes", used)
	}
}

func TestAShortReplyNeedsNoTurn(t *testing.T) {
	defer takeAllTurns()()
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

// The client's memory may come and go any number of times during one long reply.
func TestSignalsBetweenRepliesAreNoFlood(t *testing.T) {
	p := newMemoryPair(t, defaultMode, nil)
	defer p.close()
	signal := func() error {
		p.sent[0].Write(wire.Append(nil, wire.Wrapper, records.AppendSignal(nil, byte(flow.Roomy))))
		return readSome(p.ends[1])()
	}
	for range 2000 {
		p.carry(t, talk{nil, dataRow("1")})
		if err := signal(); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal(err)
		}
	}
	for range 2000 {
		if errors.Is(signal(), pgwire.ErrProtocol) {
			return
		}
	}
	t.Error("signals with nothing between them are taken without end")
}
