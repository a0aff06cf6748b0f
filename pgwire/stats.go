package pgwire

import (
	"sync/atomic"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/trace"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// Stats is a snapshot of one connection.
type Stats struct {
	// Terms holds the format, or the reason why there is none.
	negotiate.Terms
	// Confirmed is false on a client whose offer has met only silence. Either
	// the server accepted as the C servers do, or it ignores protocol options.
	Confirmed bool
	// Algorithm is that of the latest wrapper, and none before the first.
	Algorithm      compress.Algorithm
	Sent, Received Traffic
}

// Traffic counts one direction of a connection, inside any TLS that pgpress
// or the driver beneath it has set up.
type Traffic struct {
	PlainBytes int64 // what the messages come to without compression
	WireBytes  int64 // what they came to
	Wrappers   int64
	Frames     int64 // begun
}

func (l *link) stats() Stats {
	s := l.status.Load()
	return Stats{
		Terms: s.Terms, Confirmed: s.confirmed, Algorithm: compress.Algorithm(l.algorithm.Load()),
		Sent: l.sent.traffic(), Received: l.received.traffic(),
	}
}

// A meter counts and traces one direction.
type meter struct {
	outside, inside, wrapped atomic.Int64 // bytes: of plain messages, within wrappers, of wrappers
	wrappers, frames         atomic.Int64
	trace                    *trace.Stream
}

func (m *meter) traffic() Traffic {
	outside := m.outside.Load()
	return Traffic{outside + m.inside.Load(), outside + m.wrapped.Load(), m.wrappers.Load(), m.frames.Load()}
}

func (m *meter) startupPacket(p startup.Packet) {
	m.outside.Add(int64(len(p)))
	m.trace.Startup(p)
}

func (m *meter) plainBytes(p []byte) {
	m.outside.Add(int64(len(p)))
	m.trace.Outer(p, false)
}

func (m *meter) innerBytes(p []byte) {
	m.inside.Add(int64(len(p)))
	m.trace.Inner(p)
}

func (m *meter) wrapperBytes(p []byte, listsTypes bool) {
	m.wrapped.Add(int64(len(p)))
	m.trace.Outer(p, listsTypes)
}

func (m *meter) plainPiece(piece wire.Piece) { m.piece(&m.outside, piece, false) }

func (m *meter) wrapper(body []byte, listsTypes bool) {
	m.wrappers.Add(1)
	m.piece(&m.wrapped, whole(wire.Wrapper, body), listsTypes)
}

func (m *meter) piece(count *atomic.Int64, piece wire.Piece, listsTypes bool) {
	size := int64(len(piece.Body))
	if piece.First {
		size += wire.HeaderSize
		if m.trace != nil {
			m.trace.Outer(wire.AppendHeader(nil, piece.Type, piece.Size), listsTypes)
		}
	}
	count.Add(size)
	m.trace.Outer(piece.Body, listsTypes)
}
