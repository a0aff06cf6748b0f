package send

import (
	"github.com/pgpress/pgpress/internal/flow"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/internal/wire"
)

// This file puts the signals of package flow between the other messages.

// FlushSignals sends those that are due, ahead of any segment that is being collected.
func (w *Writer) FlushSignals() error {
	if w.err == nil && w.link.Phase() == link.Ready && w.adoptRules() {
		w.err = w.packer.putSignals(0)
	}
	if w.err == nil {
		w.err = w.packer.next.Flush()
	}
	return w.err
}

// maySignal is false under transaction framing, where a pooler might give a signal to the wrong peer.
func (p *packer) maySignal() bool {
	return p.rules != nil && p.rules.Payload == format.Records && !p.encoder.settings.TransactionFrame && !p.isInPlainMessage
}

// putSignals comes before a segment with so many plain bytes.
func (p *packer) putSignals(next int) (err error) {
	if !p.maySignal() {
		return nil
	}
	var room [8]flow.Signal
	sent := p.link.Sent.Counts()
	for _, s := range p.link.Flow.AppendDue(room[:0], flow.Bytes{Plain: sent.PlainBytes, Wire: sent.WireBytes}, next) {
		if err == nil {
			err = p.putSignal(s)
		}
	}
	return err
}

func (p *packer) putSignal(s flow.Signal) error {
	body := records.AppendSignal(p.signal[:0], byte(s))
	p.link.Sent.Wrapper(wire.Whole(wire.Wrapper, body), format.Records)
	return p.next.PutMessage(wire.Wrapper, body)
}

// putPlainPiece tells the peer not to wait for answers during a plain message that comes
// in pieces. Its end may not come until the peer has sent more.
func (p *packer) putPlainPiece(piece wire.Piece) error {
	window := p.link.Flow.Window
	if window != nil && !piece.Last && p.maySignal() && window.Withdraw() {
		if err := p.putSignal(flow.Pause); err != nil {
			return err
		}
	}
	p.isInPlainMessage = !piece.Last
	p.link.Sent.PlainPiece(piece)
	if err := putPiece(p.next, piece); err != nil || window == nil || piece.First || !piece.Last {
		return err
	}
	return p.putSignals(0)
}
