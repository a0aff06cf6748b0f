// Package receive is the receiving pipeline. The Reader passes plain messages as
// they are. It gives wrappers to the unpacker, which decodes them, and the checker
// holds what comes out to the format's rules.
package receive

import (
	"cmp"
	"errors"
	"io"
	"net"

	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
)

// Options configure a Reader. The zero Options suit a server.
type Options struct {
	// MaxWindow bounds the history, where the format does not. Zero means 8 MiB.
	MaxWindow int
	// MaxMessageSize is the largest body of a compressed message. Zero means 1 GiB.
	MaxMessageSize int
	// ExpectsStartup means that the untyped packets of the startup may come first.
	ExpectsStartup bool
	// Greet, on a client, sees each of the server's messages up to the first
	// ReadyForQuery, and returns what the user is to read in its place.
	Greet func(message []byte) ([]byte, error)
}

// A Reader turns one direction of a connection into the plain protocol. It serves one
// goroutine at a time. An error from the source loses nothing, and Read can be called
// again. A violation is final.
type Reader struct {
	options  Options
	link     *link.Link
	in       Input
	outer    wire.Scanner // follows plain messages and wrappers
	unpacker unpacker
	ready    []byte // plain bytes for the caller
	latest   byte   // the type of the latest message, wrapped or not
	err      error

	atLastRead link.Counts
}

// errStarved means that more input is needed. It is never wrapped.
var errStarved = errors.New("more input needed")

// NewReader returns a Reader of src, which must stand at the start of a message.
func NewReader(src io.Reader, l *link.Link, options Options) *Reader {
	options.MaxWindow = cmp.Or(max(options.MaxWindow, 0), 8<<20)
	options.MaxMessageSize = cmp.Or(max(options.MaxMessageSize, 0), 1<<30)
	r := &Reader{options: options, in: Input{Source: src}}
	r.unpacker.maxWindow = options.MaxWindow
	r.unpacker.checker.maxMessageSize = options.MaxMessageSize
	r.SetLink(l)
	return r
}

// SetLink makes the Reader follow another link. It must not have seen a wrapper.
func (r *Reader) SetLink(l *link.Link) {
	r.link = l
	r.unpacker.link = l
}

// directReadSize is the least room into which a block is decoded directly.
const directReadSize = 64 << 10

// Read waits for the source only if it has nothing to return.
func (r *Reader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		switch {
		case len(r.ready) > 0:
			copied := copy(p[n:], r.ready)
			r.ready = r.ready[copied:]
			n += copied
		case r.err != nil:
			err = r.err
		case len(p) >= directReadSize && n > len(p)/2:
			err = errStarved // The next block is better off in the next p.
		default:
			err = r.advance(p[n:], n == 0)
		}
	}
	if len(r.ready) == 0 && !r.expectsMore() {
		r.shrink()
	}
	if n > 0 {
		return n, nil
	}
	return 0, err
}

// Close gives back the Reader's memory.
func (r *Reader) Close() { r.fail(net.ErrClosed) }

func (r *Reader) fail(err error) {
	r.err = cmp.Or(r.err, err)
	r.ready = nil
	r.in.Release()
	r.unpacker.dropHistory()
	r.unpacker.shrink()
}

// shrink gives back the large buffers, between results.
func (r *Reader) shrink() {
	r.ready = nil
	r.unpacker.shrink()
	if len(r.in.Unread) == 0 {
		r.in.Release()
	}
}

// advance takes one step, or else reads from the source if it may wait.
func (r *Reader) advance(room []byte, mayWait bool) error {
	err := r.step(room)
	if err == nil {
		return nil
	}
	if err != errStarved { //nolint:errorlint // This is the hot path.
		r.fail(err)
		return err
	}
	if !mayWait {
		return errStarved
	}
	r.ready = nil
	r.unpacker.shrink()
	err = r.in.fill(r.readSize())
	if errors.Is(err, io.EOF) && (len(r.in.Unread) > 0 || r.isInMessage() || r.unpacker.isInBlock()) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// readSize returns how much to ask of the source. What has been read stands between a
// cancel and its effect, so at a high ratio that is little.
func (r *Reader) readSize() int {
	const maxPlainAhead = 4 << 20
	counts := r.link.Received.Counts()
	plain := counts.PlainBytes - r.atLastRead.PlainBytes
	wire := counts.WireBytes - r.atLastRead.WireBytes
	r.atLastRead = counts
	switch {
	case !r.expectsMore():
		return idleReadSize
	case r.link.Flow.SaidShort():
		return crowdedReadSize
	case plain <= wire:
		return bulkReadSize
	}
	return int(min(max(maxPlainAhead*wire/plain, idleReadSize), bulkReadSize))
}

func (r *Reader) isInMessage() bool {
	return !r.outer.AtBoundary() || r.unpacker.isInWrapper() || !r.unpacker.checker.AtBoundary()
}

// expectsMore guesses that much input follows, and is worth a large buffer.
func (r *Reader) expectsMore() bool {
	latest := r.link.End.Receives().ServerType(r.latest)
	return latest == wire.DataRow || latest == wire.CopyData || r.isInMessage()
}

// step consumes some input, and perhaps makes some output ready. Room is where the
// caller wants that output.
func (r *Reader) step(room []byte) (err error) {
	unread := r.in.Unread
	switch {
	case r.unpacker.isInWrapper():
		r.ready, err = r.unpacker.step(&r.in, room)
		if len(r.ready) > 0 {
			r.latest = r.unpacker.checker.Last()
		}
		return err
	case len(unread) == 0:
		return errStarved
	case !r.outer.AtBoundary():
		return r.passPiece()
	case r.options.ExpectsStartup && unread[0] == 0:
		return r.passStartupPacket()
	case len(unread) < wire.HeaderSize:
		return errStarved
	}
	r.options.ExpectsStartup = false
	return r.beginMessage()
}

// rows lists the messages that tell neither the Reader nor the link anything.
var rows = [...]*wire.TypeSet{link.Server: wire.Only(wire.CopyData), link.Client: wire.Only(wire.DataRow, wire.CopyData)}

func (r *Reader) beginMessage() error {
	typ := r.in.Unread[0]
	size, err := wire.BodySize(r.in.Unread)
	if err != nil {
		return format.Violation("%w", err)
	}
	if typ == wire.Wrapper {
		return r.unpacker.beginWrapper(&r.in, size)
	}
	if err := r.unpacker.admitPlain(typ, size); err != nil {
		return err
	}
	if r.options.Greet != nil && r.link.Phase() != link.Ready && size <= wire.WholeLimit {
		return r.greet(wire.HeaderSize + size)
	}
	if n := r.outer.Span(r.in.Unread, rows[r.link.End]); n > 0 {
		r.pass(n)
		return nil
	}
	return r.passPiece()
}

// passPiece passes what has come of one plain message.
func (r *Reader) passPiece() error {
	piece, rest, err := r.outer.Next(r.in.Unread)
	if piece.First {
		r.link.Follow(piece)
	}
	r.pass(len(r.in.Unread) - len(rest))
	return err
}

func (r *Reader) pass(n int) {
	r.ready = r.in.Take(n)
	r.latest = r.outer.Last()
	r.link.Received.Plain(r.ready)
}

func (r *Reader) passStartupPacket() error {
	missing, err := startup.Missing(r.in.Unread)
	if err != nil {
		return format.Violation("%w", err)
	}
	if missing > 0 {
		return errStarved
	}
	r.ready = r.in.Take(len(r.in.Unread) + missing)
	r.link.Received.StartupPacket(r.ready)
	return nil
}

func (r *Reader) greet(size int) (err error) {
	if len(r.in.Unread) < size {
		return errStarved
	}
	r.pass(size)
	message := wire.Whole(r.ready[0], r.ready[wire.HeaderSize:])
	r.ready, err = r.options.Greet(r.ready)
	r.link.Follow(message)
	return err
}
