package receive

import (
	"bytes"
	"errors"
	"io"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/format"
)

// This file decodes the standard payloads as their bytes arrive. It never has more
// than one block of a wrapper in memory.

// readPrefix reads the algorithm, and passes over the list of types.
func (u *unpacker) readPrefix(p []byte) (n int, err error) {
	switch {
	case u.remaining == 0:
		return 0, format.ErrUnendedTypes
	case len(p) == 0:
		return 0, errStarved
	case u.part == algorithmByte:
		algorithm := compress.Algorithm(p[0])
		if algorithm == compress.None || (compress.Method{Algorithm: algorithm}).Validate() != nil {
			return 0, format.Violation("a wrapper names the unknown algorithm %d", p[0])
		}
		u.use(algorithm)
		u.part = typesList
		return 1, nil
	}
	end := bytes.IndexByte(p, 0)
	if end < 0 {
		return len(p), nil
	}
	u.part = payload
	if end+1 == u.remaining {
		err = u.countEmpty()
	}
	return end + 1, err
}

func (u *unpacker) decodeStream(p, room []byte) (plain []byte, n int, err error) {
	if len(p) > 0 {
		if err := u.openFrame(); err != nil {
			return nil, 0, err
		}
	}
	u.codec.Scratch = room
	plain, n, err = u.codec.Decode(p)
	u.codec.Scratch = nil
	switch {
	case len(plain) > 0:
		return plain, n, nil
	case errors.Is(err, io.EOF):
		return nil, n, u.endFrame()
	case errors.Is(err, codec.ErrWindow) && u.rules.Window == 0:
		return nil, n, format.Violation("%w; raise ClientConfig.MaxWindow, or lower pgpress.max_window on the server", err)
	case err != nil:
		return nil, n, format.Violation("%w", err)
	case n < u.remaining:
		return nil, n, errStarved
	}
	u.part = noWrapper
	return nil, n, nil
}

func (u *unpacker) openFrame() error {
	switch u.frame.State() {
	case format.Spent:
		return format.Violation("more compressed data follows the end of the frame")
	case format.Closed:
		u.frame.Open()
		u.link.Received.Frames(1)
	}
	return nil
}

func (u *unpacker) endFrame() error {
	u.frame.End(u.rules)
	u.madeProgress = true
	if u.rules.HasOneFrame() && !u.checker.AtBoundary() {
		return format.Violation("the frame ends inside a message")
	}
	return u.countEmpty()
}
