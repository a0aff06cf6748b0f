package pgwire_test

import (
	"errors"
	"io"
	"net"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgpress/pgpress/pgwire"
)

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
		if t.PkgPath() == "sync/atomic" && strings.HasPrefix(t.Name(), "Pointer[") {
			target := t.Field(0).Type.Elem().Elem() // The first field is a [0]*T.
			return reachable(reflect.NewAt(target, v.FieldByName("v").UnsafePointer()), seen)
		}
		for i := range v.NumField() {
			size += reachable(v.Field(i), seen)
		}
	case reflect.Slice:
		size = v.Cap() * int(t.Elem().Size())
		v = v.Slice(0, v.Cap()) // What lies beyond the length is held too.
		fallthrough
	case reflect.Array:
		for i := 0; t.Elem().Kind() > reflect.Complex128 && i < v.Len(); i++ {
			size += reachable(v.Index(i), seen)
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			size += int(t.Key().Size()+t.Elem().Size()) + reachable(entry.Key(), seen) + reachable(entry.Value(), seen)
		}
	case reflect.String:
		size = v.Len()
	}
	return size
}

func TestHeldBySeesIntoEveryContainer(t *testing.T) {
	buffer := make([]byte, withoutCodec)
	var pointer atomic.Pointer[[]byte]
	pointer.Store(&buffer)
	for name, holder := range map[string]any{
		"array":          [2][]byte{1: buffer},
		"map's value":    map[int][]byte{1: buffer},
		"map's key":      map[string]int{string(buffer): 1},
		"atomic pointer": &pointer,
		"spare capacity": [][]byte{buffer}[:0],
	} {
		if held := heldBy(holder); held < len(buffer) {
			t.Errorf("%s: only %d bytes are seen", name, held)
		}
	}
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
