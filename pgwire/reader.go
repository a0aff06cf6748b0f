package pgwire

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/receive"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/negotiate"
)

// ErrProtocol is matched by the error for anything that a peer must not send,
// and for input beyond a limit. The connection is of no further use. A server
// answers it with FATAL 08P01, which a [Conn] does by itself.
var ErrProtocol = format.ErrProtocol

// A Reader turns what a client sends into the plain protocol, for a
// pgproto3.Backend or any other parser. It refuses wrappers until it is paired.
//
// It serves one goroutine at a time. An error from the source, such as a
// timeout, loses nothing and Read can be called again. An [ErrProtocol] is final.
type Reader struct {
	// It is also the receiving half of a Conn, which any goroutine may close.
	closing atomic.Bool
	mu      sync.Mutex
	// reader is nil until a Conn has its startup packet. On a client that is in a Write.
	reader atomic.Pointer[receive.Reader]
}

// NewReader returns a Reader of src, which must stand at the start of a message
// or a startup packet.
func NewReader(src io.Reader) *Reader {
	r := new(Reader)
	r.reader.Store(receive.NewReader(src, link.New(link.Server), receive.Options{ExpectsStartup: true}))
	return r
}

// Pair makes r accept the wrappers that were agreed for out's connection, at
// the times when the protocol allows them: it learns those from what out sends.
//
// Call it before the first ReadyForQuery. Only then is the client granted columns
// and repeats, since both change what the client sends.
func (r *Reader) Pair(out *CompressWriter) {
	r.reader.Load().SetLink(out.link)
	if out.link.Phase() != link.Ready {
		out.link.Agree(out.agreed.Paired(), out.agreed.Format != negotiate.NoFormat)
	}
}

// Read implements io.Reader. It waits for the source only if it has nothing to
// return. A p of 128 KiB or more saves a copy.
func (r *Reader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n, err := r.reader.Load().Read(p)
	return n, r.explain(err)
}

// explain hides the deadline with which Conn.Close interrupts a Read.
func (r *Reader) explain(err error) error {
	if err != nil && r.closing.Load() && !errors.Is(err, ErrProtocol) {
		return net.ErrClosed
	}
	return err
}

// Close gives r's memory to other connections, which otherwise it leaves to the
// garbage collector. It does not close the source. The error is always nil.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reader := r.reader.Load(); reader != nil {
		reader.Close()
	}
	return nil
}

// ReadStartup reads one of the packets that open a connection, and nothing
// beyond it: a *pgproto3.StartupMessage, SSLRequest, GSSEncRequest or
// CancelRequest. Unlike pgproto3 it takes every minor version of protocol 3, as
// a server must; negotiate.Server then makes the reply. Most servers call [Accept],
// which does both.
func ReadStartup(r io.Reader) (pgproto3.FrontendMessage, error) {
	packet, err := startup.Read(r)
	if err != nil && !errors.Is(err, startup.ErrInvalid) {
		return nil, err
	}
	var msg pgproto3.FrontendMessage
	if err == nil {
		msg, err = packet.Decode()
	}
	if err != nil {
		return nil, format.Violation("%w", err)
	}
	return msg, nil
}
