//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"runtime"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	// poolLife outlasts what the pools keep, which belongs to no connection.
	poolLife = 3500 * time.Millisecond
	// heapSample is how many connections a figure is the mean of.
	heapSample = 16
)

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // for sync.Pool
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// A heapUse is the bytes that each end of one connection holds.
type heapUse struct{ sender, receiver float64 }

// perConnection takes the heap before there were connections, with their senders
// alone, and with both ends.
func perConnection(before, senders, both float64) heapUse {
	const noise = 64 * kib
	if min(senders-before, both-senders) < -noise {
		must(errors.New("the heap shrank while connections were weighed, so the pools were not empty"))
	}
	return heapUse{sender: (senders - before) / heapSample, receiver: (both - senders) / heapSample}
}

func (r *report) checkHeap(what string, use heapUse, unit float64, sender, receiver target) {
	r.check(what+", sender", "%.2f", use.sender/unit, sender)
	r.check(what+", receiver", "%.2f", use.receiver/unit, receiver)
}

// heap measures each end of a connection, at work and at rest.
func (b *bench) heap(r *report) {
	rows := firstRows(b.reply("orders"), 3_000_000)
	s := script{"rows": asReply(rows), "huge": asReply(hugeRow(b.reply("accounts_100"), 20_000_000))}
	r.summary = r.table("", "Mode", "During a result, MiB: server", "client", "Idle, KiB: server", "client")
	b.sleep(poolLife)
	bare := b.idleHeap(idleCase{replies: s, queries: []string{"rows"}}, b.listen(s.serve))
	for _, m := range b.modes {
		busy := busyHeap(m, rows)
		b.sleep(poolLife)
		r.checkHeap(m.name+": MiB at work", busy, mib, m.targets.busyHeap, m.targets.busyHeap)

		measure := func(c idleCase, settings guc.Settings) heapUse {
			c.client = &pgwire.ClientConfig{Offer: m.offer}
			use := b.idleHeap(c, b.embed(c.replies, settings))
			use.sender -= bare.sender
			return use
		}
		ended := idleCase{replies: s, queries: []string{"rows", "huge"}, rest: poolLife}
		open := idleCase{replies: s, queries: []string{"rows"}, rest: 10 * time.Second}
		var idle heapUse // at default settings
		switch {
		case m.is(scopeAllMode): // Its frames never end, so both ends keep a decoder.
			idle = measure(open, defaults())
			r.checkHeap(m.name+": KiB idle, frame open", idle, kib, target{}, target{})
		case m.offer.Format == negotiate.CompressedMessages:
			r.checkHeap(m.name+": KiB idle, frames ended", measure(ended, framed()), kib, atMost(16), atMost(16))
			idle = measure(open, defaults())
			r.checkHeap(m.name+": KiB idle, frame open", idle, kib, atMost(16), target{})
		default:
			idle = measure(ended, defaults())
			r.checkHeap(m.name+": KiB idle", idle, kib, atMost(16), atMost(16))
		}
		if m.is(defaultMode) {
			const limit = 16 + 2*64 // the connection, and full tables of templates both ways
			r.checkHeap(m.name+": KiB idle after 1,000 different queries", measure(differentQueries(), defaults()), kib, atMost(limit), atMost(limit))
		}
		r.summary.add(m.name, twoPlaces(busy.sender/mib), twoPlaces(busy.receiver/mib), commas(int(idle.sender/kib)), commas(int(idle.receiver/kib)))
	}
}

// busyHeap stops sessions in the middle of a result. The pools must be empty.
func busyHeap(m mode, rows []byte) heapUse {
	talk := download(rows)
	query := talk[:1]
	unfinished := talk[1]
	sessions := make([]*session, heapSample)
	before := liveHeap()
	var inTransit int
	for i := range sessions {
		s := newSession(m, defaults(), atEndOfReply)
		defer s.close()
		s.carry(query)
		s.send(unfinished)
		inTransit += s.wires[server].Cap()
		sessions[i] = s
	}
	senders := liveHeap() - float64(inTransit)
	for _, s := range sessions {
		s.drain(unfinished)
		*s.wires[server] = bytes.Buffer{}
	}
	both := liveHeap()
	runtime.KeepAlive(rows)
	return perConnection(before, senders, both)
}

// An idleCase is what connections do before they are weighed.
type idleCase struct {
	client  *pgwire.ClientConfig // nil for a bare socket
	replies script
	queries []string
	rest    time.Duration
}

// differentQueries has more SQL texts and RowDescriptions than a connection may keep.
func differentQueries() idleCase {
	c := idleCase{replies: script{}, rest: poolLife}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		name := letters(random, 60)
		fields := slices.Repeat([]pgproto3.FieldDescription{{Name: []byte(name)}}, 2)
		query := fmt.Sprintf("SELECT %[1]s, %[1]s FROM t", name)
		c.replies[query] = asReply(encode(&pgproto3.RowDescription{Fields: fields}))
		c.queries = append(c.queries, query)
	}
	return c
}

// idleHeap has clients fetch replies from a server in this process, and then
// rest. The sender's figure includes both sockets and the server's own state.
// The pools must be empty.
func (b *bench) idleHeap(c idleCase, addr string) heapUse {
	clients := make([]net.Conn, heapSample)
	before := liveHeap()
	for i := range clients {
		clients[i] = b.dial(addr)
		if c.client != nil {
			clients[i] = pgwire.Client(clients[i], c.client)
		}
		logIn(clients[i])
	}
	for _, query := range c.queries {
		for _, conn := range clients {
			must(c.replies.fetch(conn, query))
		}
	}
	b.sleep(c.rest)
	both := liveHeap()
	runtime.KeepAlive(clients) // From here on only their sockets are kept.
	senders := liveHeap()
	return perConnection(before, senders, both)
}
