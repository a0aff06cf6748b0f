package pgwire

import (
	"cmp"
	"errors"
	"io"
	"net"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
)

// A Reader turns what a client sends into the plain protocol, for a
// pgproto3.Backend or any other parser. It refuses wrappers until it is paired.
//
// It serves one goroutine at a time. An error from the source, such as a
// timeout, loses nothing and Read can be called again. An [ErrProtocol] is final.
type Reader struct {
	in input
	unpacker
	ready []byte // plain bytes for the caller
	left  int    // of the plain message that is passing through
	typed bool   // the startup packets are over
	// bulk guesses that much input follows, and is worth a large buffer.
	bulk bool
	// greeter, on a client, sees the server's messages until it is ready.
	greeter *greeter
	err     error
}

// NewReader returns a Reader of src, which must stand at the start of a message
// or a startup packet.
func NewReader(src io.Reader) *Reader { return newReader(src, newLink(false), limits{}) }

func newReader(src io.Reader, l *link, limits limits) *Reader {
	r := &Reader{in: input{src: src}, unpacker: unpacker{link: l, limits: limits.withDefaults()}}
	r.decoder = &r.codec
	return r
}

// Pair makes r accept the wrappers that were agreed for out's connection, at
// the times when the protocol allows them: it learns those from what out sends.
func (r *Reader) Pair(out *CompressWriter) { r.link = out.link }

// directReadSize is the least room into which a block is decoded directly.
const directReadSize = 64 << 10

// Read implements io.Reader. It waits for the source only if it has nothing to
// return. A p of 128 KiB or more saves a copy.
func (r *Reader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		switch {
		case len(r.ready) > 0:
			copied := copy(p[n:], r.ready)
			r.ready, n = r.ready[copied:], n+copied
		case r.err != nil:
			err = r.err
		case len(p) >= directReadSize && n > len(p)/2:
			err = errStarved // The next block is better off in the next p.
		default:
			err = r.advance(p[n:], n == 0)
		}
	}
	if len(r.ready) == 0 && !r.expectsMore() {
		r.ready = nil
		r.in.shrink()
	}
	if n > 0 {
		return n, nil
	}
	return 0, err
}

// Close gives r's memory to other connections, which otherwise it leaves to the
// garbage collector. It does not close the source. The error is always nil.
func (r *Reader) Close() error {
	r.fail(net.ErrClosed)
	return nil
}

func (r *Reader) fail(err error) {
	r.err, r.ready = cmp.Or(r.err, err), nil
	r.in.release()
	r.decoder.Reset()
}

// advance takes one step, or else reads from the source if it may wait.
func (r *Reader) advance(room []byte, mayWait bool) error {
	if r.decoder == &r.codec {
		r.codec.Scratch = room
	}
	err := r.step()
	r.codec.Scratch = nil
	if err != errStarved { //nolint:errorlint // It is never wrapped, and this is the hot path.
		if err != nil {
			r.fail(err)
		}
		return err
	}
	if !mayWait {
		return errStarved
	}
	r.ready = nil
	if err = r.in.fill(r.expectsMore()); errors.Is(err, io.EOF) && (r.isMidMessage() || r.decoder.InBlock()) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r *Reader) isMidMessage() bool {
	return len(r.in.unread) > 0 || r.left > 0 || r.inWrapper || !r.inner.AtBoundary()
}

func (r *Reader) expectsMore() bool {
	return r.bulk || r.left > 0 || r.inWrapper || !r.inner.AtBoundary()
}

// step consumes some input, and perhaps makes some output ready.
func (r *Reader) step() (err error) {
	switch unread := r.in.unread; {
	case r.inWrapper:
		if r.ready, err = r.unpack(&r.in); len(r.ready) > 0 {
			r.bulk = comesInBulk[r.lastInner]
		}
		return err
	case len(unread) == 0:
		return errStarved
	case r.left > 0:
		r.pass(min(r.left, len(unread)))
		r.left -= len(r.ready)
		return nil
	case !r.typed && unread[0] == 0:
		return r.passStartupPacket()
	case len(unread) < wire.HeaderSize:
		return errStarved
	}
	r.typed = true
	return r.beginMessage()
}

// routine lists the messages that tell the Reader nothing.
var routine = wire.AllBut(wire.Wrapper, wire.ReadyForQuery, wire.CopyInResponse, wire.CopyBothResponse,
	wire.CopyDone, wire.CopyFail)

func (r *Reader) beginMessage() error {
	typ := r.in.unread[0]
	size, err := wire.BodySize(r.in.unread)
	if err != nil {
		return violationBy(err)
	}
	if typ == wire.Wrapper {
		return r.beginWrapper(&r.in, size, r.greeter != nil && r.greeter.authenticated)
	}
	if err := r.admitPlain(typ); err != nil {
		return err
	}
	if r.greeter != nil && size <= wire.WholeLimit {
		return r.greet()
	}
	if r.link.isClient {
		r.link.observe(typ)
	}
	n, last := 0, typ
	if r.greeter == nil && routine[typ] {
		n, last = wire.Span(r.in.unread, routine)
	}
	if n == 0 {
		n, last = min(wire.HeaderSize+size, len(r.in.unread)), typ
		r.left = wire.HeaderSize + size - n
	}
	r.bulk = comesInBulk[last]
	r.pass(n)
	return nil
}

func (r *Reader) pass(n int) {
	r.ready = r.in.take(n)
	r.link.received.plainBytes(r.ready)
}

func (r *Reader) passStartupPacket() error {
	missing, err := startup.Missing(r.in.unread)
	if err != nil {
		return violationBy(err)
	}
	if missing > 0 {
		return errStarved
	}
	r.ready = r.in.take(len(r.in.unread) + missing)
	r.link.received.startupPacket(r.ready)
	return nil
}

func (r *Reader) greet() (err error) {
	typ, body, _, ok := wire.Cut(r.in.unread)
	if !ok {
		return errStarved
	}
	r.pass(wire.HeaderSize + len(body))
	r.ready, err = r.greeter.see(r.ready)
	if r.link.observe(typ); typ == wire.ReadyForQuery {
		r.greeter = nil
	}
	return err
}
