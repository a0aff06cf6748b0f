// Package trace prints protocol messages in the style of libpq's PQtrace.
package trace

import (
	"io"
	"sync"
	"time"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
)

// maxShown is how much of a message's body is printed.
const maxShown = 64 << 10

// A Stream traces one direction of a connection. A nil Stream traces nothing.
type Stream struct {
	w            io.Writer
	direction    wire.Direction
	regress      bool
	outer, inner collector
}

// New returns a Stream that prints to w, or nil if w is nil. In regress mode it
// omits the time and masks whatever differs from run to run.
func New(w io.Writer, direction wire.Direction, regress bool) *Stream {
	if w == nil {
		return nil
	}
	return &Stream{w: w, direction: direction, regress: regress}
}

// Outer takes the next bytes of the stream as it is on the wire. listsTypes
// says that a wrapper is a CompressedMessages.
func (s *Stream) Outer(p []byte, listsTypes bool) {
	if s != nil {
		s.outer.collect(p, func(m message) { s.print("", describe(s.direction, m, listsTypes), m) })
	}
}

// Inner takes the next bytes from inside the wrappers.
func (s *Stream) Inner(p []byte) {
	if s != nil {
		s.inner.collect(p, func(m message) { s.print("*", describe(s.direction, m, false), m) })
	}
}

// Startup takes one of the untyped packets that open a connection.
func (s *Stream) Startup(p startup.Packet) {
	if s != nil {
		s.print("", describeStartup(p), message{size: len(p) - 4, body: p[4:]})
	}
}

// Connections share writers, and most writers need their callers to take turns.
var printing sync.Mutex

func (s *Stream) print(suffix string, k kind, m message) {
	var line []byte
	if !s.regress {
		line = time.Now().AppendFormat(line, "2006-01-02 15:04:05.000000\t")
	}
	line = append(line, "BF"[s.direction])
	line = append(line, suffix...)
	line = k.appendTo(line, m, s.regress)
	line = append(line, '\n')
	printing.Lock()
	defer printing.Unlock()
	_, _ = s.w.Write(line) // A broken trace must not break the connection.
}

type message struct {
	typ  byte
	size int
	body []byte // up to maxShown bytes of it
}

type collector struct {
	scanner wire.Scanner
	body    []byte
	lost    bool // a bad length has hidden the boundaries
}

func (c *collector) collect(p []byte, done func(message)) {
	for len(p) > 0 && !c.lost {
		piece, rest, err := c.scanner.Next(p)
		p = rest
		c.lost = err != nil
		c.body = append(c.body, piece.Body[:min(len(piece.Body), maxShown-len(c.body))]...)
		if piece.Last {
			done(message{piece.Type, piece.Size, c.body})
			c.body = nil
		}
	}
}
