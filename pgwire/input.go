package pgwire

import (
	"io"

	"github.com/pgpress/pgpress/internal/pool"
)

const (
	// An idle connection waits in a Read, with a buffer that it cannot give
	// back. So that one is small, and a large one is borrowed during results.
	idleReadSize = 4 << 10
	bulkReadSize = 128 << 10

	maxEmptyReads = 100
)

// input is the bytes that have been read from a source and not yet consumed.
type input struct {
	src    io.Reader
	unread []byte
	small  []byte
	large  pool.Buffer
	err    error // came with the last bytes, and is due after them
}

func (in *input) take(n int) []byte {
	p := in.unread[:n]
	in.unread = in.unread[n:]
	return p
}

// fill reads at least one more byte. It overwrites what was taken.
func (in *input) fill(bulk bool) error {
	if err := in.err; err != nil {
		in.err = nil
		return err
	}
	space := in.makeSpace(bulk)
	for range maxEmptyReads {
		n, err := in.src.Read(space)
		if n > 0 {
			in.unread, in.err = in.unread[:len(in.unread)+n], err
			return nil
		}
		if err != nil {
			return err
		}
	}
	return io.ErrNoProgress
}

// makeSpace moves the unread bytes to the front of a buffer, and returns the rest of it.
func (in *input) makeSpace(bulk bool) []byte {
	if bulk || len(in.unread) > idleReadSize/2 {
		in.large.Grow(bulkReadSize)
		in.unread = append(in.large.B, in.unread...)
	} else {
		if in.small == nil {
			in.small = make([]byte, 0, idleReadSize)
		}
		in.unread = append(in.small, in.unread...)
		in.large.Release()
	}
	return in.unread[len(in.unread):cap(in.unread)]
}

// shrink gives back the large buffer if nothing is left in it.
func (in *input) shrink() {
	if len(in.unread) == 0 {
		in.release()
	}
}

func (in *input) release() {
	in.unread = nil
	in.large.Release()
}

// Read lets another reader take over the source, unread bytes included.
func (in *input) Read(p []byte) (int, error) {
	if len(in.unread) == 0 {
		in.release()
		in.small = nil
		return in.src.Read(p)
	}
	return copy(p, in.take(min(len(p), len(in.unread)))), nil
}
