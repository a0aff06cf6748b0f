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

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// stalled weighs serve under a crowd that asks for a costly level and does not read.
func (b *bench) stalled(r *report) {
	const (
		readers    = 3000
		resultSize = 3 * kib * kib
		atOnce     = 16
	)
	reply := asReply(firstRows(b.reply("events"), resultSize))
	// With both legs on TCP, one machine would hold all four ends of each session, pass
	// net.ipv4.tcp_mem, and drop packets.
	socket := get(net.Listen("unix", filepath.Join(b.tempDir(), ".s.PGSQL.5432")))
	upstream := b.serveOn(socket, script{"rows": reply}.serve)
	serve := b.pgpress("serve", upstream, "--allow-trust", "--max-memory=256MB")
	before := serve.resident()
	cfg := &pgwire.ClientConfig{Offer: negotiate.Offer{Method: compress.Method{Algorithm: compress.Zstd, Level: 9}}}
	conns := make([]net.Conn, readers)
	for i := range conns {
		conns[i] = pgwire.Client(b.dial(serve.addr), cfg)
		logIn(conns[i])
	}
	for _, conn := range conns {
		get(conn.Write(queryMessage("rows")))
	}
	b.awaitIdle(serve)

	errs := make([]error, readers)
	var reading sync.WaitGroup
	for worker := range atOnce {
		reading.Go(func() {
			for i := worker; i < readers; i += atOnce {
				errs[i] = errors.Join(expect(conns[i], reply), conns[i].Close())
			}
		})
	}
	reading.Wait()
	failed := len(slices.DeleteFunc(errs, func(err error) bool { return err == nil }))
	r.check("serve: peak resident MiB", "%.0f", serve.peakResident()/kib/kib, atMost(768))
	r.check("readers that did not get the right rows", "%.0f", float64(failed), atMost(0))
	b.sleep(time.Minute)
	r.check("serve: resident MiB more than at its start, a minute after they left", "%.0f", (serve.resident()-before)/kib/kib, atMost(64))
}

// awaitIdle waits until a daemon has little to do but watch its sessions.
func (b *bench) awaitIdle(d daemon) {
	const period = 2 * time.Second
	for {
		before := d.cpuTime()
		b.sleep(period)
		if d.cpuTime()-before < period/3 {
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
	buffer := make([]byte, 128*kib)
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
