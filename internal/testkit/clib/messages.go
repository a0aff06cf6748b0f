//go:build clibs

package clib

import (
	"bytes"
	"strings"
)

// messagesFormat applies libpq's rules for CompressedMessages.
type messagesFormat struct {
	algorithm byte
	decoder   *Decoder
}

func (f *messagesFormat) unwrap(dst, body []byte) (_ []byte, w Wrapper, err error) {
	if len(body) == 0 {
		return nil, w, Violation("wrapper without an algorithm")
	}
	listed, payload, found := bytes.Cut(body[1:], []byte{0})
	if !found {
		return nil, w, Violation("types list without an end")
	}
	w = Wrapper{Algorithm: body[0], Listed: string(listed), Payload: len(payload)}
	err = f.use(w.Algorithm)
	for err == nil && len(payload) > 0 {
		dst, payload, w.EndsFrame, err = f.decoder.Decode(dst, payload)
	}
	return dst, w, err
}

// use changes algorithm as libpq does: an unfinished frame is forgotten.
func (f *messagesFormat) use(algorithm byte) (err error) {
	if f.decoder != nil && algorithm == f.algorithm {
		return nil
	}
	f.close()
	f.algorithm = algorithm
	switch algorithm {
	case LZ4:
		f.decoder, err = NewLZ4Decoder()
	case Zstd:
		f.decoder, err = NewZstdDecoder(0)
	default:
		err = violationf("unknown algorithm %d", algorithm)
	}
	return err
}

// checkWrapper refuses the two types that libpq mishandles inside a wrapper.
func (*messagesFormat) checkWrapper(w Wrapper, _ []byte) error {
	if i := strings.IndexAny(w.Completed, "zZ"); i >= 0 {
		return violationf("%q inside a wrapper", w.Completed[i])
	}
	return nil
}

func (*messagesFormat) checkPlain(byte) error { return nil }

func (f *messagesFormat) close() {
	if f.decoder != nil {
		f.decoder.Close()
		f.decoder = nil
	}
}
