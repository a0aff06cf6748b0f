package link

import (
	"sync/atomic"

	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/trace"
	"github.com/pgpress/pgpress/internal/wire"
)

// A Meter counts and traces one direction.
type Meter struct {
	outside  atomic.Int64 // bytes of plain messages
	inside   atomic.Int64 // bytes of the messages in wrappers
	wrapped  atomic.Int64 // bytes of the wrappers themselves
	wrappers atomic.Int64
	frames   atomic.Int64
	damaged  atomic.Int64
	trace    *trace.Stream
}

// Counts are a Meter's reading.
type Counts struct {
	PlainBytes int64
	WireBytes  int64
	Wrappers   int64
	Frames     int64
	Damaged    int64
}

// Counts may be called at any time, from any goroutine.
func (m *Meter) Counts() Counts {
	outside := m.outside.Load()
	return Counts{
		PlainBytes: outside + m.inside.Load(),
		WireBytes:  outside + m.wrapped.Load(),
		Wrappers:   m.wrappers.Load(),
		Frames:     m.frames.Load(),
		Damaged:    m.damaged.Load(),
	}
}

// Opaque counts bytes that are not messages, as far as pgpress can see.
func (m *Meter) Opaque(n int) { m.outside.Add(int64(n)) }

// StartupPacket takes one of the packets that open a connection.
func (m *Meter) StartupPacket(p startup.Packet) {
	m.outside.Add(int64(len(p)))
	m.trace.Startup(p)
}

// Plain takes the next bytes of plain messages.
func (m *Meter) Plain(p []byte) {
	m.outside.Add(int64(len(p)))
	m.trace.Outer(p, false)
}

// PlainPiece is Plain for a message that has been taken apart.
func (m *Meter) PlainPiece(piece wire.Piece) { m.piece(&m.outside, piece, false) }

// Inner takes the next bytes of the messages in wrappers.
func (m *Meter) Inner(p []byte) {
	m.inside.Add(int64(len(p)))
	m.trace.Inner(p)
}

// Wrapper takes a wrapper, or a piece of one.
func (m *Meter) Wrapper(piece wire.Piece, payload format.Payload) {
	if piece.First {
		m.wrappers.Add(1)
	}
	m.piece(&m.wrapped, piece, payload == format.TypedStream)
}

// Frames counts frames that have begun.
func (m *Meter) Frames(n int) { m.frames.Add(int64(n)) }

// Damage counts a wrapper of records that could not be decoded, or failed its check.
func (m *Meter) Damage() { m.damaged.Add(1) }

func (m *Meter) piece(count *atomic.Int64, piece wire.Piece, listsTypes bool) {
	size := len(piece.Body)
	if piece.First {
		size += wire.HeaderSize
	}
	count.Add(int64(size))
	if m.trace == nil {
		return
	}
	if piece.First {
		m.trace.Outer(wire.AppendHeader(nil, piece.Type, piece.Size), listsTypes)
	}
	m.trace.Outer(piece.Body, listsTypes)
}
