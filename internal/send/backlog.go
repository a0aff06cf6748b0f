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
	maxUnsentPlain = 2 << 20
	minUnsent      = 4 << 10
	maxUnsent      = 512 << 10
)

// maxRatio is about the most that a segment is compressed. The receiver's socket takes
// 100 KiB or more unasked, and nothing else bounds what that stands for.
const maxRatio = 1024

// sizeAfter returns the size of the segment that follows one of the given wire size. At
// such ratios a wrapper is all overhead, so a smaller segment lowers the ratio.
func sizeAfter(wireSize, wanted int) int {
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
	limit = min(max(limit, minUnsent), maxUnsent)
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
