package pgwire_test

import (
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgpress/pgpress/pgwire"
)

func TestCloseGivesUpOnAPeerThatDoesNotRead(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		client, server := servePipe(t, &pgwire.Config{Settings: permissive(), Linger: time.Hour})
		go func() { _, _ = client.Write(dataMode.offerPacket(t)) }()
		expect(t, server, hello)
		go func() { _, _ = server.Write(greeting) }()
		expect(t, client, acknowledged)
		synctest.Wait()
		send(t, server, row)
		if err := server.Close(); err == nil || heldBy(server) > withoutCodec {
			t.Errorf("a row is lost, and Close gives %v and leaves %d bytes", err, heldBy(server))
		}
	})
}

// A graceful Close begins by clearing the write deadline, and then waits for the flush.
type deadlineWatcher struct {
	net.Conn
	cleared atomic.Bool
}

func (w *deadlineWatcher) SetWriteDeadline(t time.Time) error {
	w.cleared.Store(true)
	return w.Conn.SetWriteDeadline(t)
}

func TestCloseDoesNotWaitBehindAQueuedWrite(t *testing.T) {
	near, far := net.Pipe()
	defer near.Close()
	watcher := &deadlineWatcher{Conn: far}
	server := pgwire.Server(watcher, &pgwire.Config{Settings: permissive()})
	go func() { _, _ = near.Write(dataMode.offerPacket(t)) }()
	expect(t, server, hello)
	greeted := background(func() error { _, err := server.Write(greeting); return err })
	expect(t, near, acknowledged)
	must(t, greeted())

	send(t, server, row)
	receive(t, near, 1) // The linger's flush has begun, and is blocked.
	queued := background(func() error { _, err := server.Write(row); return err })
	awaitStacks(t, "a queued Write", func(stacks string) bool {
		_, afterLock, _ := strings.Cut(stacks, "[sync.Mutex.Lock]")
		return strings.Contains(afterLock, "pgwire.(*Conn).Write")
	})
	must(t, server.Close())
	if err := queued(); !errors.Is(err, net.ErrClosed) || watcher.cleared.Load() {
		t.Errorf("the queued Write gives %v; Close waited for the flush: %t", err, watcher.cleared.Load())
	}
}

func TestCloseInterruptsAWriteAndARead(t *testing.T) {
	client, server := connect(t, dataMode, nil)
	read := background(readSome(server))
	written := background(func() error {
		_, err := server.Write(msg('D', string(noise(0, 32<<20))))
		return err
	})
	receive(t, client, 1)
	must(t, server.Close())
	readErr := read()
	writeErr := written()
	if !errors.Is(readErr, net.ErrClosed) || !errors.Is(writeErr, net.ErrClosed) {
		t.Errorf("Read gives %v and Write %v", readErr, writeErr)
	}
}

// Only a server waits for its peer behind an ErrorResponse, whose type byte Execute shares.
func TestAClientClosesAtOnceWhateverItSentLast(t *testing.T) {
	for _, typ := range []byte("CDEHS") {
		client, _ := connect(t, defaultMode, nil)
		send(t, client, msg(typ, ""))
		must(t, client.Close())
		if err := client.NetConn().SetDeadline(time.Time{}); !errors.Is(err, net.ErrClosed) {
			t.Errorf("after a message of type %c the socket is still open", typ)
		}
	}
}
