package receive

import (
	"cmp"
	"fmt"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/flow"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/internal/resource"
	"github.com/pgpress/pgpress/internal/wire"
)

const (
	// maxEmptyRun bounds a run of wrappers and frames that yield nothing.
	maxEmptyRun = 1024
	// bulkSize is the compressed size from which decoding waits for its turn.
	bulkSize = 4 << 10
)

// A part is the part of a wrapper that comes next.
type part uint8

const (
	noWrapper part = iota
	algorithmByte
	typesList
	payload
)

// An unpacker decodes wrappers, and holds them to the format's rules.
type unpacker struct {
	link      *link.Link
	rules     *format.Rules // nil before the first wrapper
	maxWindow int

	part         part
	remaining    int // bytes of the wrapper's body
	frame        format.Frame
	codec        codec.Decoder
	records      *records.Decoder // in place of the frame and the codec, if the payload is records
	checker      checker
	account      resource.Account
	emptyRun     int
	sentAtSignal int64
	// madeProgress means that the latest wrapper has yielded bytes or ended the frame.
	madeProgress bool
}

func (u *unpacker) isInWrapper() bool { return u.part != noWrapper }

func (u *unpacker) isInBlock() bool { return u.codec.InBlock() }

// shrink gives back the buffer of the latest output.
func (u *unpacker) shrink() {
	if u.records != nil {
		u.records.Shrink()
	}
}

// dropHistory gives back the memory of the open frame.
func (u *unpacker) dropHistory() {
	if u.records != nil {
		u.records.Release()
		u.link.Flow.Hold(false)
	}
	u.codec.Reset()
}

// admitPlain checks that a plain message may come here.
func (u *unpacker) admitPlain(typ byte, size int) error {
	switch rules := u.link.Status().Receive; {
	case rules != nil && rules.ResemblesWrapper(typ, size):
		return u.damaged(fmt.Errorf("its type has become %q", typ))
	case u.rules == nil:
		return nil
	case !u.checker.AtBoundary():
		return format.Violation("a plain message of type %q interrupts a compressed one", typ)
	case u.rules.OneMessage && !u.madeProgress:
		return format.Violation("a plain message of type %q follows a wrapper that yielded nothing", typ)
	}
	u.emptyRun = 0
	if !u.rules.IsBoundary(typ) {
		return nil
	}
	if u.frame.IsUnfinished() {
		return format.Violation("the frame is still open at a message of type %q", typ)
	}
	u.dropHistory() // A frame of records ends without a word.
	u.frame.PassBoundary()
	return nil
}

// beginWrapper checks and consumes a wrapper's header.
func (u *unpacker) beginWrapper(in *Input, size int) error {
	status := u.link.Status()
	if err := u.admitWrapper(status.Receive, size); err != nil {
		return err
	}
	if !status.Confirmed {
		u.link.Agree(status.Terms, true)
	}
	u.rules = status.Receive
	u.remaining = size
	u.madeProgress = false
	u.checker.beginWrapper(u.rules)
	in.Take(wire.HeaderSize)
	u.link.Received.Wrapper(wire.Piece{Type: wire.Wrapper, First: true, Size: size}, u.rules.Payload)
	if u.rules.Payload == format.TypedStream {
		u.part = algorithmByte
		return nil
	}
	if u.rules.Payload == format.Records && u.records == nil {
		u.records = records.NewDecoder(u.rules.Records, u.link.History)
	}
	u.part = payload
	u.use(compress.Zstd)
	return nil
}

func (u *unpacker) admitWrapper(rules *format.Rules, size int) error {
	if rules == nil {
		return format.Violation("a wrapper arrived, but compression was not negotiated for this direction")
	}
	earliest := link.Ready
	if rules.Payload == format.TypedStream {
		earliest = link.Authenticated // The C server wraps a notice during the startup.
	}
	switch {
	case u.link.Phase() < earliest:
		return format.Violation("a wrapper arrived before authentication and startup were complete")
	case rules.PausesInCopyBoth && u.link.InCopyBoth() && (rules.Payload != format.Records || size != records.SignalSize):
		return format.Violation("a wrapper arrived during COPY BOTH")
	case size == 0:
		return format.ErrEmptyWrapper
	case size > rules.MaxWrapper:
		return format.Violation("a wrapper of %d bytes is above the limit of %d", size, rules.MaxWrapper)
	}
	return nil
}

// use switches algorithms. Like libpq, it then forgets an unfinished frame.
func (u *unpacker) use(algorithm compress.Algorithm) {
	if algorithm != u.codec.Algorithm {
		u.codec.Reset()
		u.codec.Algorithm = algorithm
		u.frame.PassBoundary()
	}
	u.codec.MaxWindow = cmp.Or(u.rules.Window, u.maxWindow)
	u.link.NoteAlgorithm(algorithm)
}

// step goes on through the current wrapper. What it returns is valid until the next step.
func (u *unpacker) step(in *Input, room []byte) ([]byte, error) {
	plain, n, err := u.decode(in.Unread[:min(len(in.Unread), u.remaining)], room)
	if len(plain) > 0 {
		u.emptyRun = 0
		u.madeProgress = true
		if err := u.checker.check(plain, u.link); err != nil {
			return nil, err
		}
		u.link.Received.Inner(plain)
	}
	u.remaining -= n
	u.link.Received.Wrapper(wire.Piece{Body: in.Take(n)}, u.rules.Payload)
	return plain, err
}

func (u *unpacker) decode(arrived, room []byte) (plain []byte, n int, err error) {
	if u.part != payload {
		n, err = u.readPrefix(arrived)
		return nil, n, err
	}
	if u.records != nil && len(arrived) < u.remaining {
		return nil, 0, errStarved // Records are decoded from a whole wrapper.
	}
	if len(arrived) >= bulkSize {
		resource.Decoding.Wait(&u.account)
		defer resource.Decoding.Done(&u.account)
	}
	if u.records != nil {
		return u.decodeRecords(arrived, room)
	}
	return u.decodeStream(arrived, room)
}

func (u *unpacker) decodeRecords(payload, room []byte) (plain []byte, n int, err error) {
	u.part = noWrapper
	if s, ok := records.CutSignal(payload); ok {
		// What this end has sent since the last signal can be the reason for another.
		if sent := u.link.Sent.Counts().PlainBytes; sent != u.sentAtSignal {
			u.emptyRun, u.sentAtSignal = 0, sent
		}
		if !u.link.Flow.Receive(flow.Signal(s)) {
			err = u.countEmpty()
		}
		return nil, len(payload), err
	}
	plain, err = u.records.Decode(payload, room)
	if err != nil {
		return nil, 0, u.damaged(err)
	}
	u.link.Flow.Decoded(u.records.HoldsState())
	if u.records.Frames > 0 {
		u.link.Received.Frames(u.records.Frames)
		u.records.Frames = 0
	}
	if len(plain) == 0 {
		err = u.countEmpty()
	}
	return plain, len(payload), err
}

func (u *unpacker) damaged(cause error) error {
	u.link.Received.Damage()
	return format.Violation("a wrapper is damaged: %w", cause)
}

func (u *unpacker) countEmpty() error {
	u.emptyRun++
	if u.emptyRun > maxEmptyRun {
		return format.Violation("more than %d wrappers or frames in a row yield nothing", maxEmptyRun)
	}
	return nil
}
