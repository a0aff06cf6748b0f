package pgwire

import "github.com/pgpress/pgpress/internal/wire"

// putEligible takes a message that may be wrapped, if there turn out to be enough.
func (w *CompressWriter) putEligible(piece wire.Piece) error {
	if w.policy.oneMessage {
		w.counted = 0 // Each message has a wrapper to itself, and must be worth it.
	}
	if w.counted += int64(wire.HeaderSize + piece.Size); w.counted <= w.threshold() {
		return w.hold(piece)
	}
	w.wrapping, w.crossed = true, !w.policy.oneMessage
	if err := w.releaseHeld(w.pack); err != nil {
		return err
	}
	return w.pack(piece)
}

func (w *CompressWriter) threshold() int64 {
	const notWorthAWrapper = 64
	if w.policy.copyIn {
		return notWorthAWrapper
	}
	return int64(w.settings.Threshold)
}

// hold keeps a message back until it is known whether the threshold is crossed.
// Memory is bounded: under a very high threshold the earliest go plain.
func (w *CompressWriter) hold(piece wire.Piece) error {
	tooLarge := piece.Size > wire.WholeLimit || w.policy.oneMessage
	if tooLarge || len(w.held.B) > wire.WholeLimit {
		if err := w.drain(false); err != nil {
			return err
		}
	}
	if tooLarge {
		return w.putPlain(piece)
	}
	w.held.Grow(wire.HeaderSize + piece.Size)
	w.held.B = wire.Append(w.held.B, piece.Type, piece.Body)
	return nil
}

func (w *CompressWriter) releaseHeld(put func(wire.Piece) error) error {
	defer w.held.Release()
	for typ, body, rest, ok := wire.Cut(w.held.B); ok; typ, body, rest, ok = wire.Cut(rest) {
		if err := put(whole(typ, body)); err != nil {
			return err
		}
	}
	return nil
}

// drain passes all that is pending to the next Comm.
func (w *CompressWriter) drain(endFrame bool) error {
	if err := w.emit(endFrame); err != nil {
		return err
	}
	w.releaseSegment()
	return w.releaseHeld(w.putPlain)
}

// settle drains, and restarts the count towards the threshold.
func (w *CompressWriter) settle(endFrame bool) error {
	w.counted, w.crossed = 0, false
	return w.drain(endFrame)
}
