package receive

import (
	"io"

	"github.com/pgpress/pgpress/internal/pool"
)

const (
	// An idle connection waits in a Read, with a buffer that it cannot give
	// back. So that one is small, and a large one is borrowed during results.
	idleReadSize = 4 << 10
	bulkReadSize = 128 << 10
	// crowdedReadSize is for a receiver that is short of memory.
	crowdedReadSize = 16 << 10

	maxEmptyReads = 100
)

// An Input is the bytes that have been read from a source and not yet consumed.
type Input struct {
	Source io.Reader
	Unread []byte

	small []byte
	large pool.Buffer
	err   error // came with the last bytes, and is due after them
}

// Take consumes n bytes. They stay valid until the next Fill or Release.
func (in *Input) Take(n int) []byte {
	p := in.Unread[:n]
	in.Unread = in.Unread[n:]
	return p
}

// Fill reads at least one more byte, into a small buffer.
func (in *Input) Fill() error { return in.fill(idleReadSize) }

// fill reads from 1 to about size bytes.
func (in *Input) fill(size int) error {
	if in.err != nil {
		err := in.err
		in.err = nil
		return err
	}
	space := in.makeSpace(size)
	space = space[:min(len(space), size)]
	for range maxEmptyReads {
		n, err := in.Source.Read(space)
		if n > 0 {
			in.Unread = in.Unread[:len(in.Unread)+n]
			in.err = err
			return nil
		}
		if err != nil {
			return err
		}
	}
	return io.ErrNoProgress
}

// makeSpace moves the unread bytes to the front of a buffer, and returns the rest of it.
func (in *Input) makeSpace(size int) []byte {
	if size > idleReadSize || len(in.Unread) > idleReadSize/2 {
		in.large.B = in.large.B[:0]
		if cap(in.large.B) < idleReadSize {
			in.large.Grow(max(size, len(in.Unread)))
		}
		in.large.Append(in.Unread)
		in.large.Grow(max(size-len(in.Unread), idleReadSize))
		in.Unread = in.large.B
	} else {
		if in.small == nil {
			in.small = make([]byte, 0, idleReadSize)
		}
		in.Unread = append(in.small, in.Unread...)
		in.large.Release()
	}
	return in.Unread[len(in.Unread):cap(in.Unread)]
}

// Release drops the unread bytes, and gives back the large buffer.
func (in *Input) Release() {
	in.Unread = nil
	in.large.Release()
}

// Read lets another reader take over the source, unread bytes included.
func (in *Input) Read(p []byte) (int, error) {
	if len(in.Unread) == 0 {
		in.Release()
		in.small = nil
		return in.Source.Read(p)
	}
	return copy(p, in.Take(min(len(p), len(in.Unread)))), nil
}
