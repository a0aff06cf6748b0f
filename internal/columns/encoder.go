package columns

import (
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/wire"
)

// warmUp is how much of a run of rows goes as it is: about plain zstd's window.
// So the first row is no later, and a short result costs no extra time and can
// match an earlier one. It also gives the first trial a history.
const warmUp = 60 << 10

// An Encoder writes a stream of protocol messages as frames. It holds memory
// only while a frame is open, and is not safe for concurrent use.
type Encoder struct {
	z        *compress.Encoder
	at       position
	judge    judge
	gauge    gauge
	sent     int64 // compressed bytes in this frame
	narrowed bool
}

// NewEncoder returns an Encoder that compresses with z. The caller may still
// set z's fields, but must leave its methods to the Encoder.
func NewEncoder(z *compress.Encoder) *Encoder { return &Encoder{z: z} }

// Append compresses the next segment of the stream and appends it to dst, so
// that the receiver can decode all of it. It opens a frame if none is open,
// unless the segment is empty. A segment may end anywhere, but after one that
// ends inside a message's header no more rows become columns.
func (e *Encoder) Append(dst, segment []byte) (_ []byte, err error) {
	d := borrowDraft()
	defer d.release()
	for len(segment) > 0 && err == nil {
		n := min(len(segment), maxBatch)
		dst, err = e.appendPart(dst, segment[:n], d)
		segment = segment[n:]
	}
	return dst, err
}

func (e *Encoder) appendPart(dst, part []byte, d *draft) (_ []byte, err error) {
	if e.gauge.tooWide(e.sent) && !e.narrowed && e.at.owed < len(part) {
		return e.narrow(dst, part, d)
	}
	asColumns, err := e.choose(part, d)
	if err != nil {
		return dst, err
	}
	if !asColumns {
		d.begin(e.at)
		d.pass(part)
	}
	start := len(dst)
	if dst, err = d.compress(dst, e.z); err != nil {
		return dst, err
	}
	e.at = d.at
	return dst, e.learn(part, int64(len(dst)-start), asColumns)
}

// learn notes what a part has cost, for the choices to come.
func (e *Encoder) learn(part []byte, cost int64, asColumns bool) error {
	e.sent += cost
	e.judge.settle(len(part), cost, asColumns)
	e.judge.remember(part, e.at.run)
	if asColumns || e.narrowed {
		e.gauge.reset()
		return nil
	}
	return e.gauge.observe(e.z.Method, part, cost)
}

// narrow goes on in a new zstd frame with the standard window, as soon as the
// receiver expects a header.
func (e *Encoder) narrow(dst, part []byte, d *draft) (_ []byte, err error) {
	e.narrowed = true
	if window := e.z.MaxWindow; window == 0 || window > plainWindow {
		n := e.at.owed
		d.begin(e.at)
		d.pass(part[:n])
		d.out = wire.AppendHeader(d.out, typeLiteral, 0)
		if dst, err = d.compress(dst, e.z); err != nil {
			return dst, err
		}
		dst, e.at, part = e.z.End(dst), d.at, part[n:]
		e.z.MaxWindow = plainWindow
		defer func() { e.z.MaxWindow = window }()
	}
	return e.appendPart(dst, part, d)
}

// choose reports whether it has drafted part as columns that are worth sending.
func (e *Encoder) choose(part []byte, d *draft) (bool, error) {
	if e.at.run < warmUp || len(part)-e.at.owed < minBatch || e.judge.resting() {
		return false, nil
	}
	d.begin(e.at)
	d.transpose(part)
	return e.judge.approve(e.z.Method, part, d)
}

// End appends the few bytes that close the open frame, if there is one, and
// gives back all memory. The stream may go on, even from inside a message.
func (e *Encoder) End(dst []byte) []byte {
	e.at.owed, e.at.run, e.sent, e.narrowed = 0, 0, 0, false
	e.judge.reset()
	e.gauge.reset()
	return e.z.End(dst)
}
