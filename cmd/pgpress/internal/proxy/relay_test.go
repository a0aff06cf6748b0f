package proxy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

func inEachFormat(t *testing.T, test func(t *testing.T, upstream *mock, connect, serve *rig)) {
	for name, offer := range map[string]negotiate.Offer{
		"off":      {Mode: negotiate.Off},
		"data":     {Mode: negotiate.Require},
		"messages": {Mode: negotiate.Require, Method: compress.Method{Algorithm: compress.LZ4}},
	} {
		t.Run(name, func(t *testing.T) {
			upstream := newMock(t)
			connect, serve := startPair(t, upstream.plain(), Config{Offer: offer})
			test(t, upstream, connect, serve)
		})
	}
}

// transfer checks that what one end writes, the other reads.
func transfer(t testing.TB, from, to *peer, data []byte) {
	t.Helper()
	wait := from.inBackground(data)
	got := make([]byte, len(data))
	if _, err := io.ReadFull(to, got); err != nil || wait() != nil || !bytes.Equal(got, data) {
		t.Fatalf("the bytes did not arrive as they were sent: %v", err)
	}
}

// fetch runs a query whose result is the given rows.
func fetch(t testing.TB, client, server *peer, result []byte) {
	transfer(t, client, server, encode(query))
	transfer(t, server, client, slices.Concat(result, encode(&pgproto3.CommandComplete{}), encode(ready)))
}

func TestRelayAndTotals(t *testing.T) {
	inEachFormat(t, func(t *testing.T, upstream *mock, connect, serve *rig) {
		client, server := upstream.logIn(connect.addr)
		const size = 1 << 20
		fetch(t, client, server, rows(wire.DataRow, size))
		transfer(t, server, client, encode(&pgproto3.CopyInResponse{}))
		transfer(t, client, server, wire.Append(wire.Append(nil, wire.CopyData, rows('x', size)), wire.CopyDone, nil))
		_ = client.Close()
		server.expectEnd()
		_ = server.Close()

		line := serve.line(t, served)
		connect.line(t, served)
		near := connect.Totals()
		far := serve.Totals()
		if near.ToClient != far.ToClient || near.ToServer != far.ToServer || far.Logins != 1 || far.Open != 0 {
			t.Errorf("the two ends count %+v and %+v", near, far)
		}
		shrank := func(b Bytes) bool { return b.Wire < size/2 }
		if far.ToClient.Plain < size || shrank(far.ToClient) != (connect.cfg.Offer.Mode != negotiate.Off) ||
			far.ToServer.Plain < size || shrank(far.ToServer) != (line["format"] == "data") {
			t.Errorf("in the format %v the totals are %+v", line["format"], far)
		}
		if both := far.Both(); line["plain_bytes"] != both.Plain || line["wire_bytes"] != both.Wire || line["user"] != "alice" {
			t.Errorf("logged %v", line)
		}
	})
}

// flatten returns a stream's messages, with each run of CopyData as its bytes alone.
func flatten(stream []byte) (flat []byte) {
	for {
		kind, body, rest, ok := wire.Cut(stream)
		if !ok {
			return append(flat, stream...)
		}
		stream = rest
		if kind == wire.CopyData {
			flat = append(flat, body...)
		} else {
			flat = wire.Append(flat, kind, body)
		}
	}
}

func TestShortRowsShrinkInCopyIn(t *testing.T) {
	upstream := newMock(t)
	connect, _ := startPair(t, upstream.plain(), Config{})
	client, server := upstream.logIn(connect.addr)
	transfer(t, server, client, encode(&pgproto3.CopyInResponse{}))
	sent := wire.Append(bytes.Repeat(wire.Append(nil, wire.CopyData, []byte("1\tshort\n")), 20_000), wire.CopyDone, nil)
	client.inBackground(sent)
	var got []byte
	for {
		m := must(readMessage(server, maxGreetingSize))
		got = append(got, m...)
		if m.kind() == wire.CopyDone {
			break
		}
	}
	if counted := connect.Totals().ToServer; !bytes.Equal(flatten(got), flatten(sent)) || counted.Wire > int64(len(sent)/10) {
		t.Errorf("%d bytes arrived as %d, and were counted as %+v", len(sent), len(got), counted)
	}

	// In replication each message stands for itself.
	transfer(t, server, client, encode(&pgproto3.CopyBothResponse{}))
	transfer(t, client, server, sent)
}

func TestHugeValuePassesInConstantMemory(t *testing.T) {
	const size = 48 << 20
	upstream := newMock(t)
	connect, _ := startPair(t, upstream.plain(), Config{})
	client, server := upstream.logIn(connect.addr)
	passValue(t, client, server, size/16) // so that each end has its codec
	before := allocated()
	passValue(t, client, server, size)
	if used := allocated() - before; used > size/8 {
		t.Errorf("allocated %d bytes", used)
	}
}

// passValue sends noise as a parameter and then as a row, each in a message of some size.
func passValue(t *testing.T, client, server *peer, size int) {
	for _, c := range []struct {
		from, to      *peer
		kind          byte
		before, after string // the rest of a message with one value
	}{{client, server, 'B', "\x00\x00\x00\x00\x00\x01", "\x00\x00"}, {server, client, wire.DataRow, "\x00\x01", ""}} {
		valueSize := size - len(c.before) - 4 - len(c.after)
		head := binary.BigEndian.AppendUint32(append(wire.AppendHeader(nil, c.kind, size), c.before...), uint32(valueSize))
		value := func() io.Reader {
			return io.MultiReader(bytes.NewReader(head), io.LimitReader(rand.NewChaCha8([32]byte{}), int64(valueSize)), strings.NewReader(c.after))
		}
		go func() { _, _ = io.Copy(c.from, value()) }()
		sent := crc32.NewIEEE()
		got := crc32.NewIEEE()
		must(io.CopyN(got, c.to, int64(wire.HeaderSize+size)))
		must(io.Copy(sent, value()))
		if sent.Sum32() != got.Sum32() {
			t.Errorf("a message of type %q was changed", c.kind)
		}
	}
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func TestStalledClientStopsTheUpstream(t *testing.T) {
	upstream := newMock(t)
	connect, _ := startPair(t, upstream.plain(), Config{Offer: negotiate.Offer{Mode: negotiate.Off}})
	_, server := upstream.logIn(connect.addr)
	chunk := rows(wire.DataRow, 1<<20)
	for range 256 { // far more than the kernel's buffers hold
		_ = server.SetWriteDeadline(time.Now().Add(200 * time.Millisecond))
		_, err := server.Write(chunk)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Error("the proxies took 256 MiB that nobody reads")
}

func TestHalfClosedClientGetsItsReplies(t *testing.T) {
	inEachFormat(t, func(t *testing.T, upstream *mock, connect, _ *rig) {
		client, server := upstream.logIn(connect.addr)
		client.send(query)
		client.closeWrite()
		server.expect("Q")
		server.expectEnd()
		transfer(t, server, client, must(ready.Encode(rows(wire.DataRow, 100_000))))
		_ = server.Close()
		client.expectEnd()
	})
}

// A client in COPY reads nothing until it has written everything.
func TestLastErrorReachesAClientThatIsWriting(t *testing.T) {
	inEachFormat(t, func(t *testing.T, upstream *mock, connect, _ *rig) {
		client, server := upstream.logIn(connect.addr)
		transfer(t, server, client, encode(&pgproto3.CopyInResponse{}))
		noise := must(io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), 64<<10)))
		wait := client.inBackground(bytes.Repeat(wire.Append(nil, wire.CopyData, noise), 400))
		server.expect("d")
		server.send(fatal("57P01"))
		server.reset()
		if err := wait(); err != nil {
			t.Fatal(err)
		}
		client.expectFatal("57P01", "from the upstream")
	})
}

func TestLostUpstream(t *testing.T) {
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{AllowTrust: true})
	client, server := upstream.logIn(r.addr)
	server.reset()
	client.expectFatal("08006", "lost its upstream")

	client, server = upstream.logIn(r.addr)
	transfer(t, server, client, append(wire.AppendHeader(nil, wire.DataRow, 1<<20), "the start"...))
	server.reset()
	client.expectEnd() // An error here would pass for the rest of the row.
}

func TestCorruptWrapperIsReported(t *testing.T) {
	upstream := newMock(t)
	client, server := upstream.logIn(start(t, upstream.plain(), Config{Role: Connect}).addr)
	server.write(wire.Append(nil, wire.Wrapper, []byte("this is not zstd")))
	client.expectFatal("08P01", "cannot understand its upstream")
	server.expectEnd()
}

func TestNoEndLeavesAGoroutine(t *testing.T) {
	upstream := newMock(t)
	connect, serve := startPair(t, upstream.plain(), Config{})
	for name, leave := range map[string]func(client, server *peer){
		"client closes": func(client, server *peer) {
			_ = client.Close()
			server.expectEnd()
			_ = server.Close()
		},
		"client resets": func(client, server *peer) {
			client.reset()
			server.expectEnd()
			_ = server.Close()
		},
		"upstream half-closes": func(client, server *peer) {
			server.closeWrite()
			client.expectEnd()
			_ = client.Close()
		},
		"upstream resets": func(client, server *peer) {
			server.reset()
			client.expect("E")
			_ = client.Close()
		},
		"client resets in a result": func(client, server *peer) {
			client.reset()
			for chunk := rows(wire.DataRow, 1<<20); server.inBackground(chunk)() == nil; {
				continue
			}
		},
	} {
		leave(upstream.logIn(connect.addr))
		eventually(t, "all is over after the "+name, func() bool {
			stacks := make([]byte, 1<<20)
			stacks = stacks[:runtime.Stack(stacks, true)]
			return connect.Totals().Open+serve.Totals().Open == 0 && !strings.Contains(string(stacks), "(*session)")
		})
	}
}

func TestIdleConnectionIsSmall(t *testing.T) {
	const connections, limit = 100, 64 << 10
	upstream := newMock(t)
	connect, _ := startPair(t, upstream.plain(), Config{})
	result := rows(wire.DataRow, 200_000)
	before := inUse()
	for range connections {
		client, server := upstream.logIn(connect.addr)
		fetch(t, client, server, result)
	}
	var each int64
	defer func() { t.Logf("%d bytes for each connection in each proxy", each) }()
	eventually(t, "the connections shrink", func() bool {
		time.Sleep(100 * time.Millisecond)
		each = (inUse() - before) / connections / 2
		return each < limit
	})
}

func inUse() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

// BenchmarkOneRow compares the pair with two relays that only copy.
func BenchmarkOneRow(b *testing.B) {
	for name, through := range map[string]func(upstream *mock) string{
		"pgpress": func(upstream *mock) string {
			near, _ := startPair(b, upstream.plain(), Config{})
			return near.addr
		},
		"io.Copy": func(upstream *mock) string { return copyRelay(b, copyRelay(b, upstream.addr())) },
	} {
		b.Run(name, func(b *testing.B) {
			upstream := newMock(b)
			client, server := upstream.logIn(through(upstream))
			request := encode(query)
			reply := must(ready.Encode(rows(wire.DataRow, 1)))
			space := make([]byte, 100)
			for b.Loop() {
				must(client.Write(request))
				must(io.ReadFull(server, space[:len(request)]))
				must(server.Write(reply))
				must(io.ReadFull(client, space[:len(reply)]))
			}
		})
	}
}

func copyRelay(b *testing.B, upstream string) string {
	ln := listenOnLoopback(b)
	go func() {
		client := must(ln.Accept())
		server := must(net.Dial("tcp", upstream))
		defer client.Close()
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}()
	return ln.Addr().String()
}
