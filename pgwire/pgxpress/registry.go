package pgxpress

import (
	"io"
	"net"
	"reflect"
	"runtime"
	"sync"
	"weak"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/pgwire"
)

// pgx gives the hook no place to keep anything, and no word when a connection
// closes. So state is kept here, for as long as pgx keeps the Frontend.
var (
	byFrontend sync.Map // of weak.Pointer[pgproto3.Frontend] to *hooked
	// bySocket is for pgconn.Construct, which resumes a hijacked connection
	// with a new Frontend, perhaps in the middle of a frame.
	bySocket sync.Map // of net.Conn to *hooked
)

// A hooked is a connection's compression, as one Frontend uses it.
type hooked struct {
	*pgwire.Conn
	transport *transport
	frontend  weak.Pointer[pgproto3.Frontend]
}

// A transport writes to pgx's socket, and reads through pgx's background reader.
type transport struct {
	net.Conn
	reader io.Reader
}

func (t *transport) Read(p []byte) (int, error) { return t.reader.Read(p) }

// A dial function may return a struct that cannot be the key of a map.
func isKey(socket net.Conn) bool { return reflect.ValueOf(socket).Comparable() }

func attach(socket net.Conn, reader io.Reader, cfg *pgwire.ClientConfig) *hooked {
	if isKey(socket) {
		if found, ok := bySocket.Load(socket); ok {
			earlier := found.(*hooked)
			earlier.transport.reader = reader
			return &hooked{Conn: earlier.Conn, transport: earlier.transport}
		}
	}
	t := &transport{socket, reader}
	return &hooked{Conn: pgwire.Client(t, cfg), transport: t}
}

func (h *hooked) register(frontend *pgproto3.Frontend) {
	h.frontend = weak.Make(frontend)
	if byFrontend.Store(h.frontend, h); isKey(h.transport.Conn) {
		bySocket.Store(h.transport.Conn, h)
	}
	runtime.AddCleanup(frontend, (*hooked).forget, h)
}

func (h *hooked) forget() {
	if byFrontend.Delete(h.frontend); isKey(h.transport.Conn) {
		bySocket.CompareAndDelete(h.transport.Conn, h)
	}
}
