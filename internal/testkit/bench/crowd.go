//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// crowd sends one table to many clients at once.
func (b *bench) crowd(r *report) {
	whole := b.corpus().largest().reply(textForm)
	s := script{"whole": whole, "part": asReply(firstRows(whole, 3*kib*kib)), "one": asReply(firstRows(whole, 300))}
	// With both legs on TCP, one machine would hold all four ends of each session, pass
	// net.ipv4.tcp_mem, and drop packets.
	upstream := b.serveOn(get(net.Listen("unix", filepath.Join(b.tempDir(), ".s.PGSQL.5432"))), s.serve)

	r.summary = r.table("Percent saved on results that are fetched at once:", "Results", "default", "`--format data`")
	for _, c := range []struct {
		clients int
		query   string
		saving  target
	}{{1, "whole", target{}}, {150, "whole", atLeast(88)}, {1000, "part", atLeast(85)}} {
		byDefault, standard := b.savingInCrowd(s, upstream, c.query, c.clients, defaultMode), b.savingInCrowd(s, upstream, c.query, c.clients, standardMode)
		r.summary.add(commas(c.clients), fmt.Sprintf("%.1f", byDefault), fmt.Sprintf("%.1f", standard))
		r.check(commas(c.clients)+" at once: percent saved", "%.1f", byDefault, c.saving)
		r.check(commas(c.clients)+" at once: points above --format data", "%.1f", byDefault-standard, atLeast(0))
	}

	serve := b.serve(upstream)
	connect := b.pgpress("connect", serve.addr)
	b.stall(r, "the pair", s, connect, serve)
	r.check("the pair: serve's peak resident MiB", "%.0f", serve.peakResident()/kib/kib, atMost(512))
	b.stall(r, "ssh", s, b.connectOverSSH(link{}, upstream))

	addrs := b.pairs(link{}, upstream, []mode{offMode, defaultMode, {flags: []string{"-Z", "zstd:9"}}})
	off, byDefault, costly := addrs[0], addrs[1], addrs[2]
	r.check("one row beside 50 bulk results: time against -Z off", "%.2f",
		b.timeBesideBulk(s, byDefault, "one", byDefault, 50)/b.timeBesideBulk(s, off, "one", off, 50), atMost(1.5))
	r.check("a result beside one at zstd:9: time against being alone", "%.2f",
		b.timeBesideBulk(s, byDefault, "part", costly, 1)/b.timeBesideBulk(s, byDefault, "part", costly, 0), atMost(3))
	overSSH := b.connectOverSSH(link{rate: 10e6}, upstream).addr
	r.check("one row beside a bulk result, over ssh at 10 Mbit/s: seconds", "%.3f", b.timeBesideBulk(s, overSSH, "one", overSSH, 1), atMost(0.2))
}

func (b *bench) logInMany(addr string, clients int) (conns []net.Conn) {
	for range clients {
		conn := b.dial(addr)
		logIn(conn)
		conns = append(conns, conn)
	}
	return conns
}

func ask(conns []net.Conn, query string) {
	for _, conn := range conns {
		get(conn.Write(queryMessage(query)))
	}
}

// collect has all clients read at once and leave, and returns their errors.
func collect(conns []net.Conn, reply []byte) error {
	errs := make([]error, len(conns))
	var reading sync.WaitGroup
	for i, conn := range conns {
		reading.Go(func() { errs[i] = errors.Join(expect(conn, reply), conn.Close()) })
	}
	reading.Wait()
	return errors.Join(errs...)
}

func (b *bench) savingInCrowd(s script, upstream, query string, clients int, m mode) (percent float64) {
	var wire meter
	conns := b.logInMany(b.pgpress("connect", b.listen(relayTo(b.serve(upstream).addr, wire.pump)), m.flags...).addr, clients)
	before := wire.bytes.Load()
	ask(conns, query)
	must(collect(conns, s[query]))
	return 100 - 100*ratio(int(wire.bytes.Load()-before)/clients, len(s[query]))
}

// stall has 1,000 clients ask for a result, and read it only once the proxies have come to rest.
func (b *bench) stall(r *report, route string, s script, connect daemon, others ...daemon) {
	conns := b.logInMany(connect.addr, 1001)
	ask(conns[1:], "part")
	for _, d := range append(others, connect) {
		b.awaitIdle(d)
	}
	start := time.Now()
	must(s.fetch(conns[0], "one"))
	r.check(route+": seconds for one row beside 1,000 stalled results", "%.3f", time.Since(start).Seconds(), atMost(0.2))
	must(collect(conns[1:], s["part"]))
	r.check(route+": connect's peak resident MiB", "%.0f", connect.peakResident()/kib/kib, atMost(512))
}

// awaitIdle waits until a daemon has little to do but watch its sessions.
func (b *bench) awaitIdle(d daemon) {
	const period = 2 * time.Second
	for {
		before := d.cpuTime()
		b.sleep(period)
		if d.cpuTime()-before < period/10 {
			return
		}
	}
}

func (d daemon) cpuTime() time.Duration {
	const tick = 10 * time.Millisecond
	stat := string(get(os.ReadFile(fmt.Sprintf("/proc/%d/stat", d.pid))))
	return time.Duration(number(stat, `\) (?:\S+ ){11}(\d+)`)+number(stat, `\) (?:\S+ ){12}(\d+)`)) * tick
}

// expect reads a reply, and compares every byte.
func expect(r io.Reader, reply []byte) error {
	buffer := make([]byte, 64*kib)
	for want := range slices.Chunk(reply, len(buffer)) {
		got := buffer[:len(want)]
		if _, err := io.ReadFull(r, got); err != nil {
			return err
		}
		if !bytes.Equal(got, want) {
			return errors.New("what arrived is not what was sent")
		}
	}
	return nil
}

// timeBesideBulk returns the median time of a query, while others fetch the whole table again and again.
func (b *bench) timeBesideBulk(s script, addr, query, othersAddr string, others int) (seconds float64) {
	var fetching sync.WaitGroup
	defer fetching.Wait()
	for _, conn := range b.logInMany(othersAddr, others) {
		defer conn.Close()
		fetching.Go(func() {
			for s.fetch(conn, "whole") == nil {
				continue
			}
		})
	}
	conn := b.logInMany(addr, 1)[0]
	b.sleep(time.Second)
	return takeTurns(b, 41, []net.Conn{conn}, func(conn net.Conn) float64 {
		b.sleep(5 * time.Millisecond)
		return s.time(conn, query)
	}, samples.median)[0]
}
