//go:build linux

package main

import (
	"net"
	"runtime"
	"time"

	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

const (
	kib, mib = 1 << 10, 1 << 20
	// poolLife outlasts what the pools keep, which belongs to no connection.
	poolLife = 3500 * time.Millisecond
	// sample is how many connections a figure is the mean of.
	sample = 16
)

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // for sync.Pool
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// heap measures each end of a connection, at work and at rest.
func (b *bench) heap(r *report) {
	rows := firstRows(b.reply("orders"), 3_000_000)
	s := script{"rows": asReply(rows), "huge": asReply(hugeRow(b.reply("accounts_100"), 100_000_000))}
	b.sleep(poolLife)
	bare, _ := b.idleHeap(s, b.listen(s.serve), nil, 0, "rows")
	for _, m := range b.modes {
		client := &pgwire.ClientConfig{Offer: m.offer}
		sender, receiver := busyHeap(m, rows)
		r.check(m.name+": sender at work, MiB", "%.2f", sender/mib, m.busyHeap)
		r.check(m.name+": receiver at work, MiB", "%.2f", receiver/mib, m.busyHeap)
		b.sleep(poolLife)
		// Under scope all the client's frame never ends, so the server is a receiver too.
		senderAtRest := target{}
		if !m.offer.ScopeAll {
			senderAtRest = atMost(16)
			sender, receiver = b.idleHeap(s, b.embed(s, framed()), client, poolLife, "rows", "huge")
			r.check(m.name+": idle sender, frames ended, KiB", "%.1f", (sender-bare)/kib, senderAtRest)
			r.check(m.name+": idle receiver, frames ended, KiB", "%.1f", receiver/kib, atMost(16))
		}
		if m.offer.Format == negotiate.CompressedMessages || m.offer.ScopeAll {
			sender, receiver = b.idleHeap(s, b.embed(s, defaults()), client, 10*time.Second, "rows")
			r.check(m.name+": idle sender, frame open, KiB", "%.1f", (sender-bare)/kib, senderAtRest)
			r.check(m.name+": idle receiver, frame open, KiB", "%.1f", receiver/kib, target{})
		}
	}
}

// busyHeap stops sessions in the middle of a result. The pools must be empty.
func busyHeap(m mode, rows []byte) (sender, receiver float64) {
	sessions, buffer := make([]*session, sample), make([]byte, readSize)
	before := liveHeap()
	for i := range sessions {
		s := newSession(m, defaults())
		s.pipe = pipe{session: s, buffer: buffer}
		must(s.put(rows, &s.pipe))
		sessions[i] = s
	}
	both := liveHeap()
	for _, s := range sessions {
		s.client = nil
	}
	senders := liveHeap()
	for _, s := range sessions {
		s.writer.Close() // or its timer would keep it, and spoil the next figure
	}
	runtime.KeepAlive(rows)
	return (senders - before) / sample, (both - senders) / sample
}

// idleHeap has clients fetch replies from a server in this process, and then
// rest. Without a config they are bare. The sender's figure includes both
// sockets and the server's own state. The pools must be empty.
func (b *bench) idleHeap(s script, addr string, cfg *pgwire.ClientConfig, rest time.Duration, queries ...string) (sender, receiver float64) {
	clients, before := make([]net.Conn, sample), liveHeap()
	for i := range clients {
		if clients[i] = b.dial(addr); cfg != nil {
			clients[i] = pgwire.Client(clients[i], cfg)
		}
		logIn(clients[i])
	}
	for _, query := range queries {
		for _, client := range clients {
			must(s.fetch(client, query))
		}
	}
	b.sleep(rest)
	both := liveHeap()
	runtime.KeepAlive(clients) // From here on only their sockets are kept.
	senders := liveHeap()
	return (senders - before) / sample, (both - senders) / sample
}
