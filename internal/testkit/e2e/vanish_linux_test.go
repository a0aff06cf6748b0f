//go:build slow

package e2e

import (
	"cmp"
	"net"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// Only keepalives find a client that is gone without a word.
func TestVanishedClientsLeaveNothing(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		flags := []string{"--keepalive=1s"}
		p := startPair(db, m, route{serveFlags: flags, connectFlags: flags})
		p.leavesNothing(func() {
			for range goroutineSlack + 1 {
				for _, addr := range []string{p.connect.addr, p.serve.addr} {
					c := db.dial(addr)
					pgtest.Check(t, c.query(batch{rows: 5000}, newReceipt()))
					vanish(t, c.socket(t))
				}
			}
		})
		db.awaitNoClients()
	})
}

// vanish makes a socket drop every packet, as if its cable had been pulled.
func vanish(t *testing.T, conn *net.TCPConn) {
	pgtest.Check(t, conn.SetKeepAlive(false))
	raw, err := conn.SyscallConn()
	pgtest.Check(t, err)
	dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	controlErr := raw.Control(func(fd uintptr) {
		err = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll)
	})
	pgtest.Check(t, cmp.Or(controlErr, err))
}
