//go:build linux

package main

import (
	"errors"
	"net"
	"sync"
	"time"
)

// crowd weighs both proxies, at default settings, under many idle connections.
// Resident memory includes stacks and uncollected garbage.
func (b *bench) crowd(r *report) {
	const (
		connections = 5000
		atOnce      = 8
		resultSize  = 512 * kib
	)
	s := script{"rows": asReply(firstRows(b.reply("orders"), resultSize))}
	serve := b.serve(b.listen(s.serve))
	connect := b.pgpress("connect", serve.addr)
	serveBefore := serve.resident()
	connectBefore := connect.resident()
	for range connections / atOnce {
		var conns [atOnce]net.Conn
		for i := range conns {
			conns[i] = b.dial(connect.addr)
			logIn(conns[i])
		}
		var fetching sync.WaitGroup
		var errs [atOnce]error
		for i, conn := range conns {
			fetching.Go(func() { errs[i] = s.fetch(conn, "rows") })
		}
		fetching.Wait()
		must(errors.Join(errs[:]...))
	}
	b.sleep(time.Minute)
	r.check("serve: resident KiB per connection", "%.1f", (serve.resident()-serveBefore)/connections/kib, atMost(64))
	r.check("connect: resident KiB per connection", "%.1f", (connect.resident()-connectBefore)/connections/kib, atMost(64))
}
