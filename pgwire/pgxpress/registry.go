package pgxpress

import (
	"io"
	"net"
	"runtime"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/pgwire"
)

// pgx gives the hook no place to keep anything, and no word when a connection
// closes. So state is found by socket, and lives as long as pgx's Frontend.
var registry = struct {
	sync.Mutex
	bySocket map[net.Conn]*hooked
}{bySocket: map[net.Conn]*hooked{}}

type hooked struct {
	*pgwire.Conn
	transport *transport
	frontends int
}

// A transport writes to pgx's socket, and reads through pgx's background reader.
type transport struct {
	net.Conn
	reader io.Reader
}

func (t *transport) Read(p []byte) (int, error) { return t.reader.Read(p) }

// attach returns the state of a socket. It has one already when pgconn.Construct
// resumes a hijacked connection, perhaps in the middle of a frame.
func attach(socket net.Conn, reader io.Reader, cfg *pgwire.ClientConfig) *hooked {
	registry.Lock()
	defer registry.Unlock()
	h := registry.bySocket[socket]
	if h == nil {
		h = &hooked{transport: &transport{Conn: socket}}
		h.Conn = pgwire.Client(h.transport, cfg)
		registry.bySocket[socket] = h
	}
	h.transport.reader = reader
	h.frontends++
	return h
}

func (h *hooked) detachWith(frontend *pgproto3.Frontend) {
	runtime.AddCleanup(frontend, (*hooked).detach, h)
}

func (h *hooked) detach() {
	registry.Lock()
	defer registry.Unlock()
	if h.frontends--; h.frontends == 0 {
		delete(registry.bySocket, h.transport.Conn)
	}
}

func find(socket net.Conn) *hooked {
	registry.Lock()
	defer registry.Unlock()
	return registry.bySocket[socket]
}
