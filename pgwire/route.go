package pgwire

import (
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// This file decides which messages a CompressWriter wraps, and when frames end.

// unsolicited lists what a server may send while the client awaits no reply.
var unsolicited = wire.Only(wire.NotificationResponse, wire.NoticeResponse, wire.ParameterStatus, wire.ErrorResponse)

// putPiece takes a message whole, or, over a SocketWriter, piece by piece.
func (w *CompressWriter) putPiece(piece wire.Piece) error {
	switch {
	case w.err != nil:
	case piece.First:
		w.err = w.route(piece)
	case w.wrapping:
		w.err = w.pack(piece)
	default:
		w.err = w.putPlain(piece)
	}
	w.midstream = !piece.Last
	return w.err
}

// continuesRun reports whether a message is one more row of a large result,
// for which nothing needs deciding.
func (w *CompressWriter) continuesRun(typ byte) bool {
	return w.crossed && w.err == nil && w.policy.rows[typ] && w.session.Current() == w.settings
}

// putRun takes the whole rows at the front of p that continue a run, and
// returns the rest.
func (w *CompressWriter) putRun(p []byte) []byte {
	for {
		typ, body, rest, ok := wire.Cut(p)
		if !ok || !w.continuesRun(typ) || !w.packRow(typ, body) {
			return p
		}
		p = rest
	}
}

func (w *CompressWriter) route(piece wire.Piece) error {
	w.wrapping = false
	wasReady := w.link.ready.Load()
	if err := w.prepareFor(piece); err != nil {
		return err
	}
	if !wasReady || !w.mayWrap(piece) {
		return w.putOutside(piece)
	}
	if err := w.putEligible(piece); err != nil || !w.endsTransactionFrame(piece) {
		return err
	}
	return w.settle(true)
}

// prepareFor catches up with all that has changed since the last message.
func (w *CompressWriter) prepareFor(piece wire.Piece) error {
	if err := w.followSettings(); err != nil {
		return err
	}
	if w.link.isClient {
		return nil
	}
	if piece.Type == wire.ReadyForQuery && !w.link.ready.Load() && w.policy != nil {
		body := negotiate.AcknowledgementName + "\x00" + w.link.status.Load().Acknowledgement() + "\x00"
		if err := w.putPlain(whole(wire.ParameterStatus, []byte(body))); err != nil {
			return err
		}
	}
	w.link.observe(piece.Type)
	if w.idle = w.idle && unsolicited[piece.Type]; w.endDue && !w.idle {
		return w.endFrame()
	}
	return nil
}

func (w *CompressWriter) followSettings() error {
	if w.policy == nil {
		w.policy = w.link.status.Load().send
	}
	current := w.session.Current()
	if w.policy == nil || current == w.settings {
		return nil
	}
	var err error
	switch changed := current.Compression != w.settings.Compression; {
	case changed && w.policy.boundary == nil:
		err = w.endFrame()
	case changed, current.NumberMessages != w.settings.NumberMessages, current.Threshold != w.settings.Threshold:
		err = w.settle(false)
	}
	w.settings = current
	w.configure(current)
	return err
}

func (w *CompressWriter) mayWrap(piece wire.Piece) bool {
	p := w.policy
	return p != nil && p.sendable[piece.Type] && p.permitsSize(piece.Type, piece.Size) &&
		w.settings.Compression.Algorithm != compress.None && !w.spent && !w.idle &&
		(!p.copyIn || !w.link.copyBoth.Load())
}

// putOutside sends a message that stays plain whatever the threshold.
func (w *CompressWriter) putOutside(piece wire.Piece) error {
	isBoundary := w.policy.isBoundary(piece.Type)
	if err := w.settle(isBoundary || w.endsTransactionFrame(piece)); err != nil {
		return err
	}
	if w.spent = w.spent && !isBoundary; piece.Type == wire.ReadyForQuery && !w.link.isClient {
		w.idle = w.policy != nil && !w.policy.sendable[wire.ReadyForQuery]
	}
	return w.putPlain(piece)
}

func (w *CompressWriter) endsTransactionFrame(piece wire.Piece) bool {
	return piece.Type == wire.ReadyForQuery && w.settings.TransactionFrame && string(piece.Body) == "I"
}

func (w *CompressWriter) endFrame() error {
	if w.endDue = w.idle; w.idle {
		return nil
	}
	if w.policy != nil && w.policy.boundary != nil {
		w.spent = w.spent || w.open || len(w.segment.B) > 0
	}
	return w.settle(true)
}

func (w *CompressWriter) putPlain(piece wire.Piece) error {
	w.link.sent.plainPiece(piece)
	if piece.First && piece.Last {
		return w.next.PutMessage(piece.Type, piece.Body)
	}
	return w.next.(*SocketWriter).putPiece(piece)
}
