package pgwire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/wire"
)

// maxBarren bounds a run of empty wrappers and empty frames.
const maxBarren = 1024

// A decoder has the methods of a compress.Decoder.
type decoder interface {
	Decode(src []byte) (plain []byte, n int, err error)
	InFrame() bool
	InBlock() bool
	Reset()
}

// An unpacker decodes wrappers as their bytes arrive, and holds them to the
// format's rules. It never has more than one block of one in memory.
type unpacker struct {
	link    *link
	limits  limits
	policy  *policy // nil before the first wrapper
	codec   compress.Decoder
	decoder decoder // the codec, or a transform under it
	wrapperState

	inner     wire.Scanner
	lastInner byte
	owesMore  bool // the last wrapper yielded nothing, so another must follow
	spent     bool // the one frame before the next boundary has ended
	barren    int
}

// wrapperState lasts for one wrapper.
type wrapperState struct {
	inWrapper      bool
	remaining      int
	needsAlgorithm bool
	inTypesList    bool
	output         int64
	completed      bool // a message has ended in it
	endedFrame     bool
}

// admitPlain checks that a plain message may come here.
func (u *unpacker) admitPlain(typ byte) error {
	transform, ok := u.decoder.(interface{ HoldsInput() bool })
	switch {
	case !u.inner.AtBoundary(), ok && transform.HoldsInput():
		return violation(fmt.Sprintf("a plain message of type %q interrupts a compressed one", typ))
	case u.owesMore:
		return violation(fmt.Sprintf("a plain message of type %q follows a wrapper that yielded nothing", typ))
	case u.policy.isBoundary(typ):
		if u.decoder.InFrame() {
			return violation(fmt.Sprintf("the frame is still open at a message of type %q", typ))
		}
		u.spent = false
	}
	u.barren = 0
	return nil
}

// beginWrapper checks and consumes a wrapper's header.
func (u *unpacker) beginWrapper(in *input, size int, authenticated bool) error {
	status := u.link.status.Load()
	p := status.receive
	switch {
	case p == nil:
		return violation("a wrapper arrived, but compression was not negotiated for this direction")
	case !u.link.ready.Load() && (!p.listsTypes || !authenticated):
		return violation("a wrapper arrived before authentication and startup were complete")
	case p.copyIn && u.link.copyBoth.Load():
		return violation("a wrapper arrived during COPY BOTH")
	case size == 0:
		return errEmptyWrapper
	case size > p.maxWrapper:
		return violation(fmt.Sprintf("a wrapper of %d bytes is above the limit of %d", size, p.maxWrapper))
	case !status.confirmed:
		u.link.agree(status.Terms, true)
	}
	if u.policy == nil && p.transform != nil {
		u.decoder = p.transform.under(&u.codec)
	}
	u.policy = p
	u.wrapperState = wrapperState{inWrapper: true, remaining: size, needsAlgorithm: p.listsTypes, inTypesList: p.listsTypes}
	u.link.received.wrappers.Add(1)
	u.link.received.wrapperBytes(in.take(wire.HeaderSize), p.listsTypes)
	if !p.listsTypes {
		u.use(compress.Zstd)
	}
	return nil
}

// use switches algorithms. Like libpq, it then forgets an unfinished frame.
func (u *unpacker) use(algorithm compress.Algorithm) {
	if algorithm != u.codec.Algorithm {
		u.decoder.Reset()
		u.codec.Algorithm = algorithm
	}
	u.codec.MaxWindow = cmp.Or(u.policy.window, u.limits.window)
	u.link.algorithm.Store(uint32(algorithm))
}

// unpack takes one step through the current wrapper. What it returns is valid
// until the next step.
func (u *unpacker) unpack(in *input) (plain []byte, err error) {
	var n int
	if available := in.unread[:min(len(in.unread), u.remaining)]; u.inTypesList {
		n, err = u.skipTypesList(available)
	} else {
		plain, n, err = u.decode(available)
	}
	u.remaining -= n
	u.link.received.innerBytes(plain)
	u.link.received.wrapperBytes(in.take(n), u.policy.listsTypes)
	return plain, err
}

func (u *unpacker) skipTypesList(p []byte) (n int, err error) {
	switch {
	case u.remaining == 0:
		return 0, errUnendedTypes
	case len(p) == 0:
		return 0, errStarved
	case u.needsAlgorithm:
		u.needsAlgorithm = false
		algorithm := compress.Algorithm(p[0])
		if algorithm == compress.None || (compress.Method{Algorithm: algorithm}).Validate() != nil {
			return 0, violation(fmt.Sprintf("a wrapper names the unknown algorithm %d", p[0]))
		}
		u.use(algorithm)
		return 1, nil
	}
	end := bytes.IndexByte(p, 0)
	if end < 0 {
		return len(p), nil
	}
	if u.inTypesList = false; end+1 == u.remaining {
		err = u.countBarren()
	}
	return end + 1, err
}

func (u *unpacker) decode(p []byte) (plain []byte, n int, err error) {
	if len(p) > 0 && !u.decoder.InFrame() {
		if u.spent {
			return nil, 0, violation("more compressed data follows the end of the frame")
		}
		u.link.received.frames.Add(1)
	}
	plain, n, err = u.decoder.Decode(p)
	switch {
	case len(plain) > 0:
		if err := u.inspect(plain); err != nil {
			return nil, n, err
		}
		return plain, n, nil
	case errors.Is(err, io.EOF):
		return nil, n, u.frameEnded()
	case errors.Is(err, compress.ErrWindow) && u.policy.window == 0:
		return nil, n, violationBy(fmt.Errorf("%w; raise ClientConfig.MaxWindow, or lower pgpress.max_window on the server", err))
	case err != nil:
		return nil, n, violationBy(err)
	}
	if n < u.remaining {
		return nil, n, errStarved
	}
	u.inWrapper, u.owesMore = false, u.policy.oneMessage && u.output == 0 && !u.endedFrame
	return nil, n, nil
}

func (u *unpacker) frameEnded() error {
	u.endedFrame, u.spent = true, u.policy.boundary != nil
	if u.spent && !u.inner.AtBoundary() {
		return violation("the frame ends inside a message")
	}
	return u.countBarren()
}

func (u *unpacker) countBarren() error {
	if u.barren++; u.barren > maxBarren {
		return violation(fmt.Sprintf("more than %d wrappers or frames in a row yield nothing", maxBarren))
	}
	return nil
}

// inspect checks decoded bytes before anybody sees them.
func (u *unpacker) inspect(plain []byte) error {
	u.barren = 0
	if u.output += int64(len(plain)); u.output > u.policy.maxOutput {
		return violation(fmt.Sprintf("a wrapper yields more than the limit of %d bytes", u.policy.maxOutput))
	}
	for len(plain) > 0 {
		if u.policy.oneMessage && u.completed {
			return violation("a wrapper from the client holds more than one message")
		}
		if plain = u.skipRows(plain); len(plain) == 0 {
			break
		}
		piece, rest, err := u.inner.Next(plain)
		if err != nil {
			return violationBy(fmt.Errorf("a compressed %w", err))
		}
		if piece.First {
			if err := u.admitInner(piece); err != nil {
				return err
			}
		}
		plain, u.completed = rest, piece.Last
	}
	return nil
}

// skipRows passes quickly over whole rows, where there is nothing to count.
func (u *unpacker) skipRows(plain []byte) []byte {
	if !u.inner.AtBoundary() || u.policy.oneMessage {
		return plain
	}
	n, last := wire.Span(plain[:min(len(plain), u.limits.message)], u.policy.rows)
	u.lastInner = cmp.Or(last, u.lastInner)
	return plain[n:]
}

func (u *unpacker) admitInner(piece wire.Piece) error {
	switch u.lastInner = piece.Type; {
	case !u.policy.receivable[piece.Type]:
		return violation(fmt.Sprintf("a message of type %q is not allowed inside a wrapper", piece.Type))
	case piece.Size > u.limits.message:
		return violation(fmt.Sprintf("a compressed message of %d bytes is above MaxMessageSize, %d", piece.Size, u.limits.message))
	case !u.policy.permitsSize(piece.Type, piece.Size):
		return violation(fmt.Sprintf("a compressed message of type %q cannot have %d bytes", piece.Type, piece.Size))
	}
	return nil
}
