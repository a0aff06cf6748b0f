package sockdiag

import (
	"io"
	"net"
	"net/netip"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func TestLookup(t *testing.T) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	pgtest.Check(t, err)
	defer ln.Close()
	client, err := net.Dial("tcp", ln.Addr().String())
	pgtest.Check(t, err)
	defer client.Close()
	server, err := ln.Accept()
	pgtest.Check(t, err)
	defer server.Close()
	// The second message acknowledges the first.
	for _, step := range []struct {
		from, to net.Conn
		size     int
	}{{server, client, 700}, {client, server, 30}} {
		_, err = step.from.Write(make([]byte, step.size))
		pgtest.Check(t, err)
		_, err = io.ReadFull(step.to, make([]byte, step.size))
		pgtest.Check(t, err)
	}

	local := netip.MustParseAddrPort(server.LocalAddr().String())
	got, err := Lookup(local, netip.MustParseAddrPort(server.RemoteAddr().String()))
	want := Socket{State: unix.BPF_TCP_ESTABLISHED, UID: uint32(os.Geteuid()), Inode: got.Inode, Sent: 700, Received: 30}
	if err != nil || got != want || got.Inode == 0 {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
	if got, err := Lookup(local, netip.AddrPortFrom(local.Addr(), 1)); err == nil {
		t.Errorf("got %+v for a connection that does not exist", got)
	}
}
