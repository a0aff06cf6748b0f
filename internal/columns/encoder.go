package columns

import "github.com/pgpress/pgpress/compress"

// warmUp is how much of a run of rows goes as it is: about plain zstd's window.
// So the first row is no later, and a short result costs no extra time and can
// match an earlier one. It also gives the first trial a history.
const warmUp = 60 << 10

// An Encoder writes a stream of protocol messages as frames. It holds memory
// only while a frame is open, and is not safe for concurrent use.
type Encoder struct {
	z     *compress.Encoder
	at    position
	judge judge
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

func (e *Encoder) appendPart(dst, part []byte, d *draft) ([]byte, error) {
	asColumns, err := e.choose(part, d)
	if err != nil {
		return dst, err
	}
	if !asColumns {
		d.begin(e.at)
		d.pass(part)
	}
	start := len(dst)
	if dst, err = d.compress(dst, e.z); asColumns {
		e.judge.charge(len(dst) - start)
	}
	e.at = d.at
	e.judge.remember(part, e.at.run)
	return dst, err
}

// choose reports whether it has drafted part as columns that are worth sending.
func (e *Encoder) choose(part []byte, d *draft) (bool, error) {
	if e.at.run < warmUp || len(part)-e.at.owed < minBatch || e.judge.resting() {
		return false, nil
	}
	d.begin(e.at)
	d.transpose(part)
	return e.judge.approve(part, d, e.z.Method)
}

// End appends the few bytes that close the open frame, if there is one, and
// gives back all memory. The stream may go on, even from inside a message.
func (e *Encoder) End(dst []byte) []byte {
	e.at.owed, e.at.run = 0, 0
	e.judge.reset()
	return e.z.End(dst)
}
