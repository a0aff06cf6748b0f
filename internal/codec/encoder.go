package codec

import (
	"io"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/pool"
)

// A frameEncoder is a codec's compressor, reusable from frame to frame.
type frameEncoder interface {
	// begin forgets all history. The frame's header may wait for appendBlocks.
	begin(dst []byte) []byte
	appendBlocks(dst, src []byte) ([]byte, error)
	appendEnd(dst []byte) []byte
}

// A tuning is a configuration that is fixed when a frameEncoder is made.
type tuning struct {
	algorithm      compress.Algorithm
	effort, window int
}

var encoders pool.Group[tuning, frameEncoder]

// An Encoder writes a sequence of frames. The zero Encoder needs only a Method.
// It is not safe for concurrent use.
type Encoder struct {
	// Method and MaxWindow apply from the next frame. MaxWindow is in bytes and
	// bounds the history that a receiver must keep. Zero sets no bound, and
	// less than 64 KiB counts as 64 KiB.
	Method    compress.Method
	MaxWindow int

	frame frameEncoder
	home  *pool.Pool[frameEncoder]
}

// Append compresses src and appends it to dst, so that the receiver can decode
// all of src. It opens a frame if none is open, unless src is empty.
func (e *Encoder) Append(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst, nil
	}
	if e.frame == nil {
		if err := e.borrow(); err != nil {
			return dst, err
		}
		dst = e.frame.begin(dst)
	}
	return e.frame.appendBlocks(dst, src)
}

// End appends the few bytes that close the open frame, if there is one, and
// gives back the codec's memory.
func (e *Encoder) End(dst []byte) []byte {
	if e.frame != nil {
		dst = e.frame.appendEnd(dst)
		e.home.Put(e.frame)
		e.frame = nil
	}
	return dst
}

// Memory estimates how many bytes a frame with e's Method and MaxWindow holds
// while it is open.
func (e *Encoder) Memory() int {
	c, err := codecOf(e.Method.Algorithm)
	if err != nil {
		return 0
	}
	return c.memory(c.tune(e.Method, e.MaxWindow))
}

func (e *Encoder) borrow() error {
	c, err := codecOf(e.Method.Algorithm)
	if err != nil {
		return err
	}
	t := c.tune(e.Method, e.MaxWindow)
	e.home = encoders.Of(t)
	frame, ok := e.home.Get()
	if !ok {
		frame, err = c.newEncoder(t)
		if err != nil {
			return err
		}
	}
	e.frame = frame
	return nil
}

// An appender turns a library that writes its output into one that appends it.
type appender struct{ dst []byte }

func (a *appender) Write(p []byte) (int, error) {
	a.dst = append(a.dst, p...)
	return len(p), nil
}

type flushWriter interface {
	io.Writer
	Flush() error
}

// flushed passes src through w, which writes to a, and appends all that comes out.
func (a *appender) flushed(dst, src []byte, w flushWriter) ([]byte, error) {
	a.dst = dst
	_, err := w.Write(src)
	if err == nil {
		err = w.Flush()
	}
	dst = a.dst
	a.dst = nil
	return dst, err
}
