package proxy

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

// greetAll answers each connection with a byte, until the listener closes.
func greetAll(ln net.Listener) error {
	for {
		conn, err := ln.Accept()
		if err != nil {
			return err
		}
		_, _ = conn.Write([]byte{1})
		_ = conn.Close()
	}
}

func TestRetiredListenerEmptiesItsQueue(t *testing.T) {
	t.Parallel()
	ln := must(ListenShared("127.0.0.1:0", 0)).(*sharedListener)
	queued := []*peer{dial(t, ln.Addr().String()), dial(t, ln.Addr().String())}
	if err := ln.retire(); err != nil {
		t.Fatal(err)
	}
	time.Sleep(handshakeGrace + queueGrace)
	if err := greetAll(ln); !errors.Is(err, net.ErrClosed) {
		t.Error(err)
	}
	for _, client := range queued {
		if greeting, err := io.ReadAll(client); len(greeting) != 1 {
			t.Errorf("a queued client got %q, %v", greeting, err)
		}
	}
}

// retireOneOfTwo returns the listener in the given place, retired.
func retireOneOfTwo(t *testing.T, place int) *sharedListener {
	older := must(ListenShared("127.0.0.1:0", 0))
	listeners := []net.Listener{older, must(ListenShared(older.Addr().String(), 0))}
	for _, ln := range listeners {
		t.Cleanup(func() { _ = ln.Close() })
	}
	leaving := listeners[place].(*sharedListener)
	if err := leaving.retire(); err != nil {
		t.Fatal(err)
	}
	return leaving
}

func checkGetsNoConnections(t *testing.T, ln *sharedListener) {
	for range 20 {
		dial(t, ln.Addr().String())
	}
	if ln.hasQueue() {
		t.Error("the retired listener got a new connection")
	}
}

func TestOlderListenerSteersAway(t *testing.T) {
	t.Parallel()
	checkGetsNoConnections(t, retireOneOfTwo(t, firstPlace))
}

func TestNewerListenerSteersAwayOnceItKnowsItsPlace(t *testing.T) {
	t.Parallel()
	ln := retireOneOfTwo(t, secondPlace)
	time.Sleep(handshakeGrace)
	dial(t, ln.Addr().String())
	defer must(ln.Accept()).Close()
	if !ln.extendGrace() {
		t.Fatal("the listener would close while connections still come to it")
	}
	checkGetsNoConnections(t, ln)
}
