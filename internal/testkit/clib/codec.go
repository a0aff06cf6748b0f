//go:build clibs

package clib

import (
	"errors"
	"slices"
	"unsafe"
)

// Directive says how much an Encoder must give out.
type Directive int

// The directives, with the values of libzstd's ZSTD_EndDirective.
const (
	Continue Directive = iota // may hold input back
	Flush                     // all input so far is decodable
	End                       // ends the frame; the next call starts another
)

// Encoder writes a stream of frames. Close frees its C memory.
type Encoder interface {
	// Encode compresses src and appends the output to dst.
	Encode(dst, src []byte, how Directive) ([]byte, error)
	Close()
}

// room is the output buffer of one library call. Like the C server's, it is
// one zstd block: with more, libzstd would skip the window check for large
// frames that arrive whole.
const room = 128 << 10

var errOutputLimit = errors.New("too much output")

// Decoder reads a stream of frames, cut at any byte. Close frees its C memory.
type Decoder struct {
	// MaxOutput, if not 0, makes a Decode that yields more than this fail.
	MaxOutput int

	library decompressor
}

type decompressor interface {
	step(dst, src []byte) (made, used int, ended bool, err error)
	free()
}

// Decode appends to dst what src decodes to. It stops at the end of a frame,
// and then returns the rest of src and ended = true.
func (d *Decoder) Decode(dst, src []byte) (out, rest []byte, ended bool, err error) {
	start := len(dst)
	for more := len(src) > 0; more && !ended; {
		var made, used int
		dst = slices.Grow(dst, room)
		made, used, ended, err = d.library.step(dst[len(dst):len(dst)+room], src)
		if err != nil {
			return dst, src, false, err
		}
		dst = dst[:len(dst)+made]
		src = src[used:]
		if d.MaxOutput > 0 && len(dst)-start > d.MaxOutput {
			return dst, src, false, errOutputLimit
		}
		more = len(src) > 0 || made == room
	}
	return dst, src, ended, nil
}

// Close frees the decoder.
func (d *Decoder) Close() { d.library.free() }

func pointer(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

func flag(on bool) int {
	if on {
		return 1
	}
	return 0
}
