package pgwire

import (
	"cmp"
	"time"

	"github.com/pgpress/pgpress/internal/wire"
)

// maxLingers bounds how long a steady trickle of rows can put off a flush.
const maxLingers = 20

// linger is the state of a server's wait for more output. The write lock guards it.
type linger struct {
	awaited bool // this Write has a message that the peer may be waiting for
	timer   *time.Timer
	waits   int  // periods begun since output became pending
	written bool // during this period
}

// see notes whether more output usually follows a message. In COPY BOTH a
// commit may be waiting for the standby's answer to any of them.
func (l *linger) see(piece wire.Piece, copyBoth bool) {
	isRow := piece.Type == wire.RowDescription || piece.Type == wire.DataRow || piece.Type == wire.CopyData && !copyBoth
	l.awaited = l.awaited || piece.Last && !isRow
}

// wrote flushes now or later.
func (s *server) wrote() error {
	l := &s.linger
	if l.awaited || s.cfg.Linger < 0 || s.writer.policy == nil {
		if l.waits > 0 {
			l.timer.Stop()
		}
		l.awaited, l.waits = false, 0
		return s.writer.Flush()
	}
	if l.written = l.waits > 0; l.written {
		return nil
	}
	if l.waits = 1; l.timer == nil {
		l.timer = time.AfterFunc(s.cfg.Linger, s.lingered)
	} else {
		l.timer.Reset(s.cfg.Linger)
	}
	return nil
}

func (s *server) lingered() {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	switch l := &s.linger; {
	case l.waits == 0, s.socket.err != nil, s.closed.Load():
	case l.written && l.waits < maxLingers:
		l.written, l.waits = false, l.waits+1
		l.timer.Reset(s.cfg.Linger)
	default:
		l.waits = 0
		s.socket.err = cmp.Or(s.writer.Flush(), s.socket.err)
	}
}
