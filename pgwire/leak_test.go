package pgwire_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

// inBubble runs a test on a false clock.
func inBubble(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // The pools' timers must not die with the bubble.
		test(t)
	})
}

// servePipe is serve without a socket, and so without buffers.
func servePipe(t *testing.T, cfg *pgwire.Config) (net.Conn, *pgwire.Conn) {
	client, far := net.Pipe()
	server := pgwire.Server(far, cfg)
	t.Cleanup(func() {
		_ = client.Close()
		_ = server.Close()
	})
	return client, server
}

// A codec, or a borrowed buffer, is larger than all else that a connection holds.
const withoutCodec = 32 << 10

// heldBy adds up the memory that can be reached from v, short of the shared
// pools, the sockets and the test's own things. Unlike the heap's size, that
// does not depend on what other tests have left.
func heldBy(v any) int { return reachable(reflect.ValueOf(v), map[uintptr]bool{}) }

func reachable(v reflect.Value, seen map[uintptr]bool) (size int) {
	t := v.Type()
	if strings.HasPrefix(t.Name(), "Pool[") || strings.HasSuffix(t.PkgPath(), "_test") || t.PkgPath() == "net" || t.PkgPath() == "time" {
		return 0
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() && !seen[v.Pointer()] && !strings.HasSuffix(t.Elem().PkgPath(), "_test") {
			seen[v.Pointer()] = true
			size = int(t.Elem().Size()) + reachable(v.Elem(), seen)
		}
	case reflect.Interface:
		if !v.IsNil() {
			size = reachable(v.Elem(), seen)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			size += reachable(v.Field(i), seen)
		}
	case reflect.Slice:
		size = v.Cap() * int(t.Elem().Size())
		for i := 0; t.Elem().Kind() > reflect.Complex128 && i < v.Len(); i++ {
			size += reachable(v.Index(i), seen)
		}
	}
	return size
}

// awaitGoroutines waits until there are no more than a test began with.
func awaitGoroutines(t *testing.T, most int) {
	t.Helper()
	awaitStacks(t, "the end of the goroutines", func(string) bool { return runtime.NumGoroutine() <= most })
}

// awaitStacks waits until the stacks of all goroutines show what is expected.
func awaitStacks(t *testing.T, expected string, shows func(stacks string) bool) {
	t.Helper()
	buffer := make([]byte, 1<<20)
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		stacks := string(buffer[:runtime.Stack(buffer, true)])
		if shows(stacks) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s:\n%s", expected, stacks)
		}
	}
}

// endings are what may happen to a connection, seen from its peer's socket.
var endings = map[string]func(conn *pgwire.Conn, peer *net.TCPConn) error{
	"the peer closes":      func(_ *pgwire.Conn, peer *net.TCPConn) error { return peer.Close() },
	"the peer half-closes": func(_ *pgwire.Conn, peer *net.TCPConn) error { return peer.CloseWrite() },
	"the peer resets":      func(_ *pgwire.Conn, peer *net.TCPConn) error { return errors.Join(peer.SetLinger(0), peer.Close()) },
	"the peer vanishes":    func(conn *pgwire.Conn, _ *net.TCPConn) error { return conn.SetDeadline(time.Now()) },
	"the user closes":      func(conn *pgwire.Conn, _ *net.TCPConn) error { return conn.Close() },
	"the peer sends rubbish": func(_ *pgwire.Conn, peer *net.TCPConn) error {
		_, err := peer.Write([]byte(header('z', 0)))
		return errors.Join(err, peer.CloseWrite())
	},
}

func TestNoEndingLeavesAnythingBehind(t *testing.T) {
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			eachRoute(t, func(t *testing.T, r route) {
				goroutines := runtime.NumGoroutine()
				conn, peer := r.inMidMessage(t)
				if held := heldBy(conn); held < 2*withoutCodec {
					t.Fatalf("a busy connection seems to hold only %d bytes", held)
				}
				read := background(readSome(conn))
				must(t, end(conn, peer))
				if err := read(); err == nil || errors.Is(err, io.EOF) {
					t.Errorf("inside a message, Read gives %v", err)
				}
				_ = conn.Close()
				awaitGoroutines(t, goroutines)
				if held := heldBy(conn); held > withoutCodec {
					t.Errorf("the closed connection holds %d bytes", held)
				}
			})
		})
	}
}

// inMidMessage returns the route's receiver, with frames open in both directions,
// and its peer's socket.
func (r route) inMidMessage(t *testing.T) (*pgwire.Conn, *net.TCPConn) {
	peer, conn := connect(t, r.mode, unbuffered())
	if !r.toServer {
		peer, conn = conn, peer
	}
	begun := msg('d', string(prose(0, 40_000)))[:35_000]
	send(t, conn, msg('d', string(prose(0, 5000))))
	receive(t, peer, 5005)
	send(t, peer, begun)
	expect(t, conn, begun)
	return conn, peer.NetConn().(*net.TCPConn)
}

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

func TestNoCodecBeforeAuthentication(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		server := pgwire.Server(newTape(bytes.NewReader(r.offerPacket(t))), unbuffered())
		defer server.Close()
		expect(t, server, hello)
		send(t, server, msg('R', "\x00\x00\x00\x0b"+string(prose(0, 2000))), row)
		if held := heldBy(server); held > withoutCodec || server.Stats().Sent.Wrappers > 0 {
			t.Errorf("the server holds %d bytes, and has sent %+v", held, server.Stats().Sent)
		}
	}, toClient)
}

func TestNoCodecBetweenFrames(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		sender, raw := r.sender(t)
		receiver, _ := r.receiver(t, &raw.written, bounds{})
		reply := slices.Concat(msg('d', string(prose(0, 200_000))), r.boundary())
		send(t, sender, reply)
		expect(t, receiver, reply)
		if sending, receiving := heldBy(sender), heldBy(receiver); max(sending, receiving) > withoutCodec {
			t.Errorf("the sender holds %d bytes and the receiver %d", sending, receiving)
		}
	}, rowsOnly, func(r route) bool { return !r.listsTypes() })
}

func TestAnIdleSenderGivesItsEncoderBack(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		inBubble(t, func(t *testing.T) {
			s := newSender(t, r.mode)
			defer s.Close()
			s.script("D500 Z flush")
			time.Sleep(2 * time.Second)
			busy := heldBy(s.CompressWriter)
			s.script("D500 Z")
			first := s.take()
			time.Sleep(7 * time.Second)
			synctest.Wait()
			if idle := heldBy(s.CompressWriter); busy <= withoutCodec || idle > withoutCodec || s.Pending() || len(s.take()) > 0 {
				t.Errorf("it holds %d bytes, then %d, and must write nothing", busy, idle)
			}
			s.script("A9 flush D500 Z")
			sent := slices.Concat(first, s.take())
			if got, want := shape(t, r.mode, sent), "z[D] Z z[D] Z A z[D] Z"; got != want || s.Stats().Sent.Frames != 2 {
				t.Errorf("got %s, want %s", got, want)
			}
			s.verify(r.mode, sent)
		})
	}, inMessages)
}

func TestAFrameMayEndWhileAMessagePauses(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		inBubble(t, func(t *testing.T) {
			sender, raw := r.sender(t)
			defer sender.Close()
			large := msg('d', string(prose(0, 3*wire.WholeLimit)))
			send(t, sender, large[:wire.WholeLimit])
			time.Sleep(10 * time.Second)
			send(t, sender, large[wire.WholeLimit:], r.boundary())
			r.accepts(t, &raw.written, bounds{}, append(large, r.boundary()...))
		})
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

func TestAFrameGoesOnAfterItsEncoderWasGivenBack(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		inBubble(t, func(t *testing.T) {
			s := newSender(t, m, setMethod+"="+m.algorithm().String()+":9")
			defer s.Close()
			for seed := range uint64(3) {
				s.putAll(orders(seed, 200).dataRows())
				s.script("s0 flush")
				time.Sleep(7 * time.Second)
				synctest.Wait()
				if held := heldBy(s.CompressWriter); held > withoutCodec {
					t.Fatalf("with a portal open the sender holds %d bytes", held)
				}
			}
			s.script("C9 Z")
			sent := s.take()
			s.verify(m, sent)
			if len(sent) > len(s.plain)*2/3 {
				t.Errorf("%d bytes take %d", len(s.plain), len(sent))
			}
		})
	})
}
