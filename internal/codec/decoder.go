package codec

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/value"
)

// ErrWindow is matched by the error for a frame that needs more history than
// [Decoder.MaxWindow] permits.
var ErrWindow = errors.New("window too large")

// A frameDecoder is a codec's decompressor, reusable from frame to frame. The
// libraries' own stream readers will not do: they pull their input, and fail
// for good when it pauses.
type frameDecoder interface {
	begin(maxWindow int)
	// step decodes the next part of the frame, and returns io.EOF at its end.
	// It returns errStarved if in has too little, and is then called again.
	step(in *input, scratch []byte) (plain []byte, err error)
	betweenBlocks() bool
	// release gives back what was borrowed for the frame.
	release()
}

var (
	errStarved = errors.New("more input needed")
	decoders   pool.Group[compress.Algorithm, frameDecoder]
)

const (
	defaultMaxWindow = 8 << 20
	// maxEmptySteps bounds a run of blocks and headers that yield nothing.
	maxEmptySteps = 1024
)

// A Decoder reads a sequence of frames from input that is cut anywhere. It is
// not safe for concurrent use.
type Decoder struct {
	// Algorithm and MaxWindow apply from the next frame. MaxWindow is the most
	// history, in bytes, that a frame may declare. Zero means 8 MiB.
	Algorithm compress.Algorithm
	MaxWindow int
	// Scratch, if it is large enough, is where Decode may put its output. That
	// saves a copy to a caller who wants it there. 128 KiB is usually enough.
	Scratch []byte

	frame      frameDecoder
	home       *pool.Pool[frameDecoder]
	in         input
	emptySteps int
}

// Decode consumes n bytes of src and returns at most one block of output,
// which is valid until the next call and may be a part of src. Call it with the
// rest of src, even if that is empty, until it returns no output and no error:
// then all of src is consumed. At the end of each frame it returns io.EOF and no
// output, and may be called again for the next frame. After any other error,
// call Reset.
func (d *Decoder) Decode(src []byte) (plain []byte, n int, err error) {
	if d.frame == nil {
		if len(src) == 0 {
			return nil, 0, nil
		}
		if err := d.borrow(); err != nil {
			return nil, 0, err
		}
	}
	d.in.fresh = src
	plain, err = d.nextOutput()
	n = len(src) - len(d.in.fresh)
	d.in.fresh = nil
	switch {
	case err == nil, errors.Is(err, errStarved):
		return plain, n, nil
	case errors.Is(err, io.EOF):
		d.Reset()
		return nil, n, io.EOF
	}
	return nil, n, fmt.Errorf("%s: %w", d.Algorithm, err)
}

func (d *Decoder) nextOutput() ([]byte, error) {
	for ; d.emptySteps < maxEmptySteps; d.emptySteps++ {
		plain, err := d.frame.step(&d.in, d.Scratch)
		if len(plain) > 0 {
			d.emptySteps = 0
		}
		if len(plain) > 0 || err != nil {
			return plain, err
		}
	}
	return nil, fmt.Errorf("%d parts of a frame in a row yield nothing", maxEmptySteps)
}

// ErrTooLarge is the error of Drain for more output than its limit.
var ErrTooLarge = errors.New("too much output")

// Drain passes to add all that some whole blocks hold, which is at most limit bytes.
// The frame must stay open.
func (d *Decoder) Drain(blocks []byte, limit int, add func(plain []byte)) error {
	for {
		plain, n, err := d.Decode(blocks)
		switch {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("a %s frame has a last block", d.Algorithm)
		case err != nil:
			return err
		case len(plain) > limit:
			return ErrTooLarge
		case len(plain) == 0 && d.InBlock():
			return fmt.Errorf("the input ends inside a %s block", d.Algorithm)
		case len(plain) == 0:
			return nil
		}
		add(plain)
		limit -= len(plain)
		blocks = blocks[n:]
	}
}

// InFrame reports whether a frame has begun and not ended.
func (d *Decoder) InFrame() bool { return d.frame != nil }

// InBlock reports whether the input so far ends inside a block or a header, so
// that a stream which ended here would have been cut short.
func (d *Decoder) InBlock() bool {
	return d.frame != nil && (len(d.in.kept.B) > 0 || !d.frame.betweenBlocks())
}

// Reset abandons the open frame, if there is one, and gives back its memory.
func (d *Decoder) Reset() {
	if d.frame != nil {
		d.frame.release()
		d.home.Put(d.frame)
		d.in.reset()
		d.frame = nil
		d.emptySteps = 0
	}
}

func (d *Decoder) borrow() error {
	c, err := codecOf(d.Algorithm)
	if err != nil {
		return err
	}
	d.home = decoders.Of(d.Algorithm)
	frame, ok := d.home.Get()
	if !ok {
		frame = c.newDecoder()
	}
	d.frame = frame
	frame.begin(cmp.Or(max(d.MaxWindow, 0), defaultMaxWindow))
	return nil
}

func checkWindow(declared uint64, limit int) error {
	if declared > uint64(limit) {
		return fmt.Errorf("%w: the frame declares %d bytes and the limit is %s", ErrWindow, declared, value.FormatBytes(limit))
	}
	return nil
}
