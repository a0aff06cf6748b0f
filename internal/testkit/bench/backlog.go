//go:build linux

package main

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// backlog measures how far a server runs ahead of a slow client. That is what the
// client must still read after a cancel.
func (b *bench) backlog(r *report) {
	var padded []byte
	for i := range 10_000 {
		values := [][]byte{fmt.Append(nil, i), []byte(strings.Repeat("x", 1000))}
		padded = append(padded, encode(&pgproto3.DataRow{Values: values})...)
	}
	contenders := []mode{offMode, standardMode, defaultMode}
	r.summary = r.table("Megabytes of rows in flight:", "Rows", "direct", "`-Z off`", "`--format data`", "default")
	for _, c := range []struct {
		name string
		rows []byte
	}{
		{"orders", firstRows(b.reply("orders"), 8*kib*kib)},
		{"a number and 1,000 equal characters", padded},
	} {
		var written meter
		upstream := b.listen(func(conn net.Conn) error { return sendForever(meteredConn{conn, &written}, c.rows) })
		row := []string{c.name}
		for _, addr := range append([]string{upstream}, b.pairs(link{}, upstream, contenders)...) {
			row = append(row, commas(b.inFlight(addr, &written)/1e6))
		}
		r.summary.add(row...)
	}
}

// inFlight reads at 1 MB/s for a while, and returns how much more has been written.
func (b *bench) inFlight(addr string, written *meter) int {
	const (
		readSize = 10_000
		reads    = 400
	)
	b.sleep(time.Second) // The previous result must have ended.
	before := written.bytes.Load()
	conn := b.dial(addr)
	defer conn.Close()
	get(conn.Write(startupPacket))
	for range reads {
		get(io.ReadFull(conn, readBuffer[:readSize]))
		b.sleep(10 * time.Millisecond)
	}
	return int(written.bytes.Load()-before) - reads*readSize
}

// A meteredConn counts what it has written, in small steps.
type meteredConn struct {
	net.Conn
	written *meter
}

func (c meteredConn) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, sendBuffer) {
		if _, err := io.MultiWriter(c.Conn, c.written).Write(chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
