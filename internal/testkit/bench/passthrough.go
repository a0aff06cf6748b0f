//go:build linux

package main

import (
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sys/unix"

	"github.com/pgpress/pgpress/pgwire"
)

// passThrough compares Write on a pgwire.Server, whose client has asked for no
// compression, with Write on the socket itself.
func (b *bench) passThrough(r *report) {
	reply := ordinaryRows.result()
	bare := b.drainedConn(func(raw net.Conn) net.Conn { return raw })
	wrapped := b.drainedConn(func(raw net.Conn) net.Conn { return pgwire.Server(raw, nil) })
	out := r.table("MB/s of the writing thread's CPU time, over loopback TCP:", "Write", "socket", "pgwire.Server")
	for _, size := range []int{sendBuffer, 64 * kib} {
		write := func(conn net.Conn) float64 { return secondsToWrite(conn, reply, size) }
		seconds := takeTurns(b, 101, []net.Conn{bare, wrapped}, write, samples.median)
		name := fmt.Sprint(size/kib, " KiB")
		megabytes := float64(len(reply)) / 1e6
		out.add(name, commas(int(megabytes/seconds[0])), commas(int(megabytes/seconds[1])))
		r.check("Writes of "+name+": share of the socket's speed", "%.2f", seconds[0]/seconds[1], atLeast(0.8))
	}
}

// drainedConn returns the server's end of a connection that has logged in, and
// whose client discards all that comes.
func (b *bench) drainedConn(wrap func(net.Conn) net.Conn) net.Conn {
	ln := get(net.Listen("tcp", anyPort))
	defer ln.Close()
	far := b.dial(ln.Addr().String())
	conn := wrap(get(ln.Accept()))
	b.later(func() { conn.Close() })
	get(far.Write(startupPacket))
	get(pgproto3.NewBackend(conn, nil).ReceiveStartupMessage())
	get(conn.Write(greeting))
	go func() {
		// The wrappers hide methods with which io.Copy would choose its own, small buffer.
		_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{far}, make([]byte, mib))
	}()
	return conn
}

// secondsToWrite counts one thread, to leave out the reader's work.
func secondsToWrite(conn net.Conn, reply []byte, writeSize int) float64 {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start := readClock(unix.CLOCK_THREAD_CPUTIME_ID)
	for piece := range slices.Chunk(reply, writeSize) {
		get(conn.Write(piece))
	}
	return (readClock(unix.CLOCK_THREAD_CPUTIME_ID) - start).Seconds()
}
