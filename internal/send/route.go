package send

import (
	"cmp"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// This file decides which messages are wrapped.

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
	switch {
	case w.rules.ResemblesWrapper(piece.Type, piece.Size):
		err := w.endRun(history.Nothing)
		w.packer.current, w.packer.mustWrap = wrapped, true
		return cmp.Or(err, w.packer.pack(piece))
	case w.mayWrap(piece):
		return w.putEligible(piece)
	}
	return w.putIneligible(piece)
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
	case newMethod && w.rules.Scope == history.Session:
		err = w.endFrame()
	case newMethod, current.NumberMessages != old.NumberMessages, current.Threshold != old.Threshold:
		err = w.endRun(history.Nothing)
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
		if w.packer.encoder.frame.State() == format.Ending {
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
	case w.packer.encoder.frame.State() == format.Spent:
		return false
	case w.rules.PausesInCopyBoth && w.link.InCopyBoth():
		return false
	case w.settings.TransactionFrame && w.rules.From.ServerType(piece.Type) == wire.ReadyForQuery:
		return false // A pooler must see it.
	}
	return w.rules.Wraps(piece.Type, piece.Size)
}

// putIneligible sends a message that stays plain whatever the threshold.
func (w *Writer) putIneligible(piece wire.Piece) error {
	if err := w.endRun(w.link.History.BeforePlain(piece, w.rules.Scope, w.settings.TransactionFrame)); err != nil {
		return err
	}
	if w.rules.IsBoundary(piece.Type) {
		w.packer.encoder.frame.PassBoundary()
	}
	if w.rules.From.ServerType(piece.Type) == wire.ReadyForQuery {
		w.becomeIdle()
	}
	return w.packer.putPlain(piece)
}

// endFrame ends all history. While a standard client is idle, the frame's last bytes must wait.
func (w *Writer) endFrame() error {
	if w.client == awaitingReply || w.rules.Payload == format.Records {
		return w.endRun(history.All)
	}
	err := w.endRun(history.Set)
	if frame := &w.packer.encoder.frame; frame.IsUnfinished() {
		frame.PostponeEnd()
	}
	return err
}

// A run is a sequence of messages that may be compressed. A flush or any other message ends it.
type run uint8

const (
	// counting means that the messages are held until they exceed the threshold.
	counting run = iota
	compressing
)

var defaultThreshold = guc.Default().Threshold

// threshold returns how many bytes of a run may go plain.
func (w *Writer) threshold() int {
	const clientCopyThreshold = 64
	switch {
	case w.rules.Records.Repeats && w.settings.Threshold <= defaultThreshold:
		return 0 // Repeats pay at any size.
	case w.rules.PausesInCopyBoth:
		return clientCopyThreshold
	}
	return w.settings.Threshold
}

// putEligible takes a message that is wrapped if its run is long enough.
func (w *Writer) putEligible(piece wire.Piece) error {
	if w.rules.OneMessage {
		w.counted = 0 // Each message has a wrapper to itself, and must be worth it.
	}
	w.counted += int64(wire.HeaderSize + piece.Size)
	if w.counted <= int64(w.threshold()) {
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
		if err := w.sendPending(history.Nothing); err != nil {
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
func (w *Writer) endRun(then history.End) error {
	w.run = counting
	w.counted = 0
	if w.rules == nil {
		return nil
	}
	return w.sendPending(then)
}

// sendPending sends the segment, and then the held messages plain. Both can hold bytes
// after a flush inside a wrapped message, whose end is then in the segment.
func (w *Writer) sendPending(then history.End) error {
	if err := w.packer.emit(then); err != nil {
		return err
	}
	return w.held.drain(w.packer.putPlain)
}
