package send

import (
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/wire"
)

// A run is a row of eligible messages, which a flush or any other message ends.
// docs/architecture.md has the diagram.
type run uint8

const (
	// counting means that the messages are held until they exceed the threshold.
	counting run = iota
	compressing
)

var defaultThreshold = guc.Default().Threshold

// thresholdFor returns how many bytes of a run may go plain.
func thresholdFor(rules *format.Rules, s *guc.Settings) int {
	const clientCopyThreshold = 64
	switch {
	case rules.Records.Repeats && s.Threshold <= defaultThreshold:
		return 0 // Repeats pay at any size.
	case rules.PausesInCopyBoth:
		return clientCopyThreshold
	}
	return s.Threshold
}

// putEligible takes a message that is wrapped if its run is long enough.
func (w *Writer) putEligible(piece wire.Piece) error {
	if w.rules.OneMessage {
		w.counted = 0 // Each message has a wrapper to itself, and must be worth it.
	}
	w.counted += int64(wire.HeaderSize + piece.Size)
	if w.counted <= int64(w.packer.threshold) {
		return w.hold(piece)
	}
	w.packer.current = wrapped
	if !w.rules.OneMessage {
		w.run = compressing
	}
	if err := w.held.drain(w.packer.pack); err != nil {
		return err
	}
	return w.packer.pack(piece)
}

// hold keeps a message back until it is known whether the threshold is crossed.
// Memory is bounded: under a very high threshold the earliest messages go plain.
func (w *Writer) hold(piece wire.Piece) error {
	cannotWait := piece.Size > wire.WholeLimit || w.rules.OneMessage
	if cannotWait || w.held.size() > wire.WholeLimit {
		if err := w.sendPending(keepFrame); err != nil {
			return err
		}
	}
	if cannotWait {
		return w.packer.putPlain(piece)
	}
	w.held.addMessage(piece.Type, piece.Size, piece.Body)
	return nil
}

// endRun passes all that is pending to the next Comm, and restarts the count.
func (w *Writer) endRun(then frameAction) error {
	w.run = counting
	w.counted = 0
	if w.rules == nil {
		return nil
	}
	return w.sendPending(then)
}

// sendPending sends the segment, and then the held messages plain. Both can hold bytes
// after a flush inside a wrapped message, whose end is then in the segment.
func (w *Writer) sendPending(then frameAction) error {
	if err := w.packer.emit(then); err != nil {
		return err
	}
	return w.held.drain(w.packer.putPlain)
}
