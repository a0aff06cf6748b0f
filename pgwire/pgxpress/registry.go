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
	end    func() // tells the connection's Totals that it is over
}

// CallAtEnd implements link.Borrowed.
func (t *transport) CallAtEnd(end func()) { t.end = end }

func (t *transport) Read(p []byte) (int, error) { return t.reader.Read(p) }

// NetConn lets the sender find the socket.
func (t *transport) NetConn() net.Conn { return t.Conn }

// terminate is what pgx writes, by itself, before it closes a connection.
const terminate = "X\x00\x00\x00\x04"

func (h *hooked) Write(p []byte) (int, error) {
	n, err := h.Conn.Write(p)
	if string(p) == terminate {
		h.transport.end()
	}
	return n, err
}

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
	t := &transport{Conn: socket, reader: reader}
	return &hooked{Conn: pgwire.Client(t, cfg), transport: t}
}

func (h *hooked) register(frontend *pgproto3.Frontend) {
	h.frontend = weak.Make(frontend)
	byFrontend.Store(h.frontend, h)
	if isKey(h.transport.Conn) {
		bySocket.Store(h.transport.Conn, h)
	}
	runtime.AddCleanup(frontend, (*hooked).forget, h)
}

func (h *hooked) forget() {
	byFrontend.Delete(h.frontend)
	if isKey(h.transport.Conn) {
		bySocket.CompareAndDelete(h.transport.Conn, h)
	}
}
