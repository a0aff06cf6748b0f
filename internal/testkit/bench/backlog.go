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
	table := firstRows(b.corpus().largest().reply(textForm), 16*kib*kib)
	far := link{rate: 1e9, delay: 40 * time.Millisecond}
	r.summary = r.table("Megabytes of rows in flight:", "Rows", "direct", "default", "at 80 ms", "over ssh", "`--format data`")
	var most worst
	for _, c := range []struct {
		name string
		rows []byte
	}{{"a real table", table}, {"a number and 1,000 equal characters", padded}} {
		var written meter
		upstream := b.listen(func(conn net.Conn) error { return sendForever(meteredConn{conn, &written}, c.rows) })
		near := b.pairs(link{}, upstream, []mode{defaultMode, standardMode})
		row := []string{c.name}
		for i, addr := range []string{upstream, near[0], b.pairs(far, upstream, []mode{defaultMode})[0], b.connectOverSSH(link{}, upstream).addr, near[1]} {
			megabytes := float64(b.inFlight(addr, &written)) / 1e6
			row = append(row, fmt.Sprintf("%.1f", megabytes))
			if i >= 1 && i <= 3 {
				most.consider(r.summary.rows[0][1+i], megabytes)
			}
		}
		r.summary.add(row...)
	}
	r.checkWorst("megabytes in flight", most, atMost(32))

	// Transaction framing turns the window off, and changes nothing else within a result.
	s := script{"rows": asReply(slices.Repeat(table, 20))}
	upstream := b.listen(s.serve)
	unbounded := b.pgpress("serve", upstream, "--allow-trust", "-c", "protocol_backend_compression_transaction_frame=on").addr
	routes := []string{b.pairs(far, upstream, []mode{defaultMode})[0], b.pgpress("connect", b.across(far, unbounded)).addr}
	seconds := takeTurns(b, 5, routes, func(addr string) float64 { return s.time(b.logInMany(addr, 1)[0], "rows") }, samples.least)
	r.check("a quick reader at 1 Gbit/s and 80 ms: speed against no window", "%.2f", seconds[1]/seconds[0], atLeast(0.9))
}

// inFlight reads at 2 MB/s for a while, and returns how much more has been written.
func (b *bench) inFlight(addr string, written *meter) int {
	const (
		readSize = 20_000
		reads    = 400
	)
	b.sleep(time.Second) // The previous result must have ended.
	before := written.bytes.Load()
	conn := b.dial(addr)
	defer conn.Close()
	logIn(conn)
	get(conn.Write(queryMessage("rows")))
	for range reads {
		get(io.ReadFull(conn, readBuffer[:readSize]))
		b.sleep(10 * time.Millisecond)
	}
	return int(written.bytes.Load()-before) - reads*readSize
}

// sendForever logs a client in, and answers its first query with a result that has no end.
func sendForever(conn net.Conn, rows []byte) error {
	backend := pgproto3.NewBackend(conn, conn)
	_, err := backend.ReceiveStartupMessage()
	if err == nil {
		_, err = conn.Write(greeting)
	}
	if err == nil {
		_, err = backend.Receive()
	}
	for err == nil {
		_, err = conn.Write(rows)
	}
	return err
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
