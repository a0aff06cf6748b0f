package send

import (
	"io"
	"syscall"

	"github.com/pgpress/pgpress/internal/link"
)

// A socket's queue is sized for plain bytes. Filled with compressed ones it stands for
// many times more, all of which a client must read before it sees the effect of a cancel.
// So the queue of unsent bytes is kept short. Bytes on their way are not limited, and
// a long fat link runs at full speed.
const (
	maxUnsentPlain = 512 << 10
	minUnsent      = 4 << 10
	// plainPerWrapper is about what a wrapper of a long result stands for: one segment.
	plainPerWrapper = 128 << 10
)

// A backlog limits the unsent bytes of one socket to the size of a few recent wrappers. It
// goes by what reaches the socket alone, so it works beneath any Comm.
type backlog struct {
	wrappers, wireSize int64 // since the limit was last worked out
	limit              int   // as last set; zero until wrappers have come
}

// follow counts a write to w.
func (b *backlog) follow(w io.Writer, size int) {
	if b.wrappers == 0 && b.limit == 0 {
		return // A plain connection keeps the system's queue.
	}
	b.wireSize += int64(size)
	plainSize := max(b.wrappers*plainPerWrapper, b.wireSize)
	if plainSize < maxUnsentPlain {
		return
	}
	limit := max(int(maxUnsentPlain*b.wireSize/plainSize), minUnsent)
	b.wrappers, b.wireSize = 0, 0
	if limit > 2*b.limit || limit < b.limit/2 {
		b.limit = limit
		LimitUnsent(w, limit)
	}
}

// LimitUnsent bounds the queue of the socket beneath w, or with 0 lifts that bound. It does nothing if that is no TCP
// socket, or on a system that lacks the option.
func LimitUnsent(w io.Writer, limit int) {
	if conn, ok := link.Beneath[syscall.Conn](w); ok {
		if handle, err := conn.SyscallConn(); err == nil {
			_ = handle.Control(func(fd uintptr) { setUnsentLimit(fd, limit) })
		}
	}
}
