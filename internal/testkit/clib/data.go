//go:build clibs

package clib

import "strings"

// The limits of CompressedData. The payload's is the lowest of any revision.
const (
	dataWindowLog  = 16
	dataMaxOutput  = 16 << 20
	dataMaxPayload = dataMaxOutput + 64<<10
)

// A frameState says how far the one frame between two boundaries has come.
type frameState int

const (
	frameNotBegun frameState = iota
	frameOpen
	frameEnded
)

// dataFormat applies the rules of CompressedData.
type dataFormat struct {
	inner      string // the types allowed inside
	boundaries string // the types that need the frame ended, and permit a new one
	oneMessage bool   // the server's rule: a wrapper belongs to one message

	decoder      *Decoder
	frame        frameState
	awaitsOutput bool // the last wrapper yielded nothing, and the server waits for more
}

func (f *dataFormat) unwrap(dst, payload []byte) (_ []byte, w Wrapper, err error) {
	switch {
	case len(payload) == 0 || len(payload) > dataMaxPayload:
		return nil, w, violationf("payload of %d bytes", len(payload))
	case f.frame == frameEnded:
		return nil, w, Violation("second frame before the boundary")
	}
	if f.decoder == nil {
		f.decoder, err = NewZstdDecoder(dataWindowLog)
		if err != nil {
			return nil, w, err
		}
		f.decoder.MaxOutput = dataMaxOutput
	}
	dst, rest, ended, err := f.decoder.Decode(dst, payload)
	if err == nil && len(rest) > 0 {
		err = Violation("bytes after the frame's end")
	}
	f.frame = frameOpen
	if ended {
		f.frame = frameEnded
	}
	return dst, Wrapper{Algorithm: Zstd, Payload: len(payload), EndsFrame: ended}, err
}

func (f *dataFormat) checkWrapper(w Wrapper, rest []byte) error {
	begun := w.Completed + string(rest[:min(len(rest), 1)])
	switch foreign := strings.TrimLeft(begun, f.inner); {
	case foreign != "":
		return violationf("%q inside a wrapper", foreign[0])
	case f.oneMessage && len(begun) > 1:
		return Violation("more than one message in a wrapper")
	case w.EndsFrame && len(rest) > 0:
		return Violation("the frame ends inside a message")
	}
	f.awaitsOutput = f.oneMessage && w.Output == 0 && !w.EndsFrame
	return nil
}

func (f *dataFormat) checkPlain(typ byte) error {
	if f.awaitsOutput {
		return violationf("plain %q after a wrapper with no output", typ)
	}
	if strings.IndexByte(f.boundaries, typ) >= 0 {
		if f.frame == frameOpen {
			return violationf("%q while the frame is open", typ)
		}
		f.frame = frameNotBegun
	}
	return nil
}

func (f *dataFormat) close() {
	if f.decoder != nil {
		f.decoder.Close()
		f.decoder = nil
	}
}
