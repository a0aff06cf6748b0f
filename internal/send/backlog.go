package send

import (
	"io"
	"net"
	"syscall"
)

// A socket's queue is sized for plain bytes. Filled with compressed ones it stands for
// many times more, all of which a client must read before it sees the effect of a cancel.
// So the queue of unsent bytes is kept short. Bytes on their way are not limited, and
// a long fat link runs at full speed.
const (
	maxUnsentPlain = 512 << 10
	minUnsent      = 4 << 10
)

// The receiver's socket takes 100 KiB or more unasked, and only the ratio bounds what
// that stands for. So once a frame has carried longFrame bytes, its ratio is held to
// about maxRatio.
const (
	longFrame = 16 << 20
	maxRatio  = 1024
)

// A ratioLimit lowers an extreme ratio by asking for smaller segments. At such ratios a
// wrapper is all overhead.
type ratioLimit struct{ carried int }

// nextSize takes the sizes of a segment, and returns that of the next one.
func (l *ratioLimit) nextSize(plainSize, wireSize, wanted int) int {
	l.carried = min(l.carried+plainSize, longFrame)
	if l.carried < longFrame {
		return wanted
	}
	return min(wanted, max(min(wireSize, wanted)*maxRatio, minSegmentSize))
}

// A backlog limits the unsent bytes of one socket.
type backlog struct {
	plainSize, wireSize int // the sizes of recent segments
	limit               int // as last set
}

// follow takes a bulk segment's size before and after compression.
func (b *backlog) follow(w io.Writer, plainSize, wireSize int) {
	b.plainSize = b.plainSize/2 + plainSize
	b.wireSize = b.wireSize/2 + wireSize
	limit := int(int64(maxUnsentPlain) * int64(b.wireSize) / int64(b.plainSize))
	limit = max(limit, minUnsent)
	if limit > 2*b.limit || limit < b.limit/2 {
		b.limit = limit
		limitUnsent(w, limit)
	}
}

// limitUnsent does nothing for a writer that is no TCP socket, or on a system that
// lacks the option.
func limitUnsent(w io.Writer, limit int) {
	switch conn := w.(type) {
	case syscall.Conn:
		if handle, err := conn.SyscallConn(); err == nil {
			_ = handle.Control(func(fd uintptr) { setUnsentLimit(fd, limit) })
		}
	case interface{ NetConn() net.Conn }:
		limitUnsent(conn.NetConn(), limit)
	}
}
