package send

import (
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// This file is the router. It decides which messages are wrapped, and when frames end.

// A route is the way that a message takes.
type route uint8

const (
	plain route = iota
	wrapped
)

// A clientState is what a server knows of its client.
type clientState uint8

const (
	awaitingReply clientState = iota
	// idle lasts from a plain ReadyForQuery to the next reply. libpq would drop a
	// wrapper then.
	idle
)

// unsolicited lists what a server may send while the client is idle.
var unsolicited = wire.Only(wire.NotificationResponse, wire.NoticeResponse, wire.ParameterStatus, wire.ErrorResponse)

func (w *Writer) put(piece wire.Piece) error {
	switch {
	case piece.First && w.continuesRun(piece.Type):
		w.packer.current = wrapped
		return w.packer.pack(piece)
	case piece.First:
		return w.route(piece)
	case w.packer.current == wrapped:
		return w.packer.pack(piece)
	}
	return w.packer.putPlain(piece)
}

// putRows takes the whole rows at the front of p that continue a run, and returns
// their size.
func (w *Writer) putRows(p []byte) (n int, err error) {
	if len(p) > 0 && w.err == nil && w.continuesRun(p[0]) {
		n, w.err = w.packer.packRows(p)
	}
	return n, w.err
}

// continuesRun reports whether a message is one more row of a result that is being
// compressed, for which nothing needs deciding.
func (w *Writer) continuesRun(typ byte) bool {
	return w.run == compressing && w.rules.Rows[typ] && w.session.Current() == w.settings
}

func (w *Writer) route(piece wire.Piece) error {
	w.packer.current = plain
	w.justEndedFrame = false
	if w.link.Phase() != link.Ready {
		return w.putDuringStartup(piece)
	}
	if !w.adoptRules() {
		return w.packer.putPlain(piece)
	}
	if err := w.followSettings(); err != nil {
		return err
	}
	if err := w.followReply(piece.Type); err != nil {
		return err
	}
	if !w.mayWrap(piece) {
		return w.putIneligible(piece)
	}
	if err := w.putEligible(piece); err != nil {
		return err
	}
	if w.endsTransactionFrame(piece) {
		return w.endRun(endFrame)
	}
	return nil
}

// putDuringStartup sends a message plain. A server's first ReadyForQuery is
// preceded by the acknowledgement.
func (w *Writer) putDuringStartup(piece wire.Piece) error {
	if w.link.End == link.Client {
		return w.packer.putPlain(piece)
	}
	if piece.Type == wire.ReadyForQuery && w.adoptRules() {
		body := negotiate.AcknowledgementName + "\x00" + w.link.Status().Acknowledgement() + "\x00"
		if err := w.packer.putPlain(wire.Whole(wire.ParameterStatus, []byte(body))); err != nil {
			return err
		}
		w.becomeIdle()
	}
	w.link.Observe(piece.Type)
	return w.packer.putPlain(piece)
}

// adoptRules reports whether this direction is compressed, which a client may learn late.
func (w *Writer) adoptRules() bool {
	if rules := w.link.Status().Send; w.rules == nil && rules != nil {
		w.rules = rules
		w.settings = w.session.Current()
		w.packer.configure(rules, w.settings)
	}
	return w.rules != nil
}

// followSettings catches up with SET.
func (w *Writer) followSettings() error {
	old := w.settings
	current := w.session.Current()
	if current == old {
		return nil
	}
	newMethod := current.Compression != old.Compression || current.MaxWindow != old.MaxWindow
	var err error
	switch {
	case newMethod && w.rules.Boundary == nil:
		err = w.endFrame()
	case newMethod, current.NumberMessages != old.NumberMessages, current.Threshold != old.Threshold:
		err = w.endRun(keepFrame)
	}
	w.settings = current
	w.packer.configure(w.rules, current)
	return err
}

// followReply notes what a server's message says about the client.
func (w *Writer) followReply(typ byte) error {
	if w.link.End == link.Client {
		return nil
	}
	w.link.Observe(typ)
	if w.client == idle && !unsolicited[typ] {
		w.client = awaitingReply
		if w.packer.frameState() == format.Ending {
			return w.endFrame()
		}
	}
	return nil
}

func (w *Writer) becomeIdle() {
	// Where even ReadyForQuery is wrapped, the client takes a wrapper at any time.
	if !w.rules.Sendable[wire.ReadyForQuery] {
		w.client = idle
	}
}

func (w *Writer) mayWrap(piece wire.Piece) bool {
	switch {
	case w.settings.Compression.Algorithm == compress.None, w.client == idle:
		return false
	case w.packer.frameState() == format.Spent:
		return false
	case w.rules.PausesInCopyBoth && w.link.InCopyBoth():
		return false
	}
	return w.rules.Wraps(piece.Type, piece.Size)
}

// putIneligible sends a message that stays plain whatever the threshold.
func (w *Writer) putIneligible(piece wire.Piece) error {
	if w.endsTransactionFrame(piece) {
		if err := w.endRun(endFrame); err != nil {
			return err
		}
	}
	then := keepFrame
	if w.rules.IsBoundary(piece.Type) {
		then = passBoundary
	}
	if err := w.endRun(then); err != nil {
		return err
	}
	switch {
	case w.link.End == link.Server && piece.Type == wire.ReadyForQuery:
		w.becomeIdle()
	case w.link.End == link.Client:
		// A COPY that failed may never send CopyDone, and the next must not share its history.
		w.packer.dropHistory()
	}
	return w.packer.putPlain(piece)
}

func (w *Writer) endsTransactionFrame(piece wire.Piece) bool {
	return piece.Type == wire.ReadyForQuery && w.settings.TransactionFrame && string(piece.Body) == "I"
}

func (w *Writer) endFrame() error {
	if w.client == idle && w.rules.Payload != format.Records {
		w.packer.encoder.postponeEnd()
		return nil
	}
	return w.endRun(endFrame)
}
