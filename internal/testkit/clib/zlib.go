//go:build clibs

package clib

/*
#cgo LDFLAGS: -lz
#include <stdlib.h>
#include <zlib.h>

enum { gzip_window = 16 + MAX_WBITS };

static int open_deflate(z_stream *s, int level) { return deflateInit2(s, level, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY); }
static int open_inflate(z_stream *s) { return inflateInit2(s, gzip_window); }

// run keeps Go's pointers no longer than the call, and starts anew at a member's end.
static int run(z_stream *s, int deflating, int flush, void *dst, uInt room, void *src, uInt size) {
	s->next_out = dst, s->avail_out = room, s->next_in = src, s->avail_in = size;
	int code = deflating ? deflate(s, flush) : inflate(s, flush);
	s->next_out = s->next_in = NULL;
	if (code == Z_STREAM_END) deflating ? deflateReset(s) : inflateReset(s);
	return code;
}
*/
import "C"

import (
	"fmt"
	"slices"
	"unsafe"
)

type zlibStream struct {
	stream    *C.z_stream
	deflating bool
	flush     C.int // what Flush means
}

func newZlibStream(deflating bool) *zlibStream {
	return &zlibStream{(*C.z_stream)(C.calloc(1, C.sizeof_z_stream)), deflating, C.Z_SYNC_FLUSH}
}

// NewGzipEncoder returns an encoder of gzip members on zlib.
func NewGzipEncoder(level int) (Encoder, error) {
	z := newZlibStream(true)
	return z, z.error(C.open_deflate(z.stream, C.int(level)))
}

// NewSSHEncoder returns an encoder that drives zlib as OpenSSH does: at level 6,
// and with partial flushes, which are three or four bytes shorter.
func NewSSHEncoder() (Encoder, error) {
	z := newZlibStream(true)
	z.flush = C.Z_PARTIAL_FLUSH
	return z, z.error(C.open_deflate(z.stream, 6))
}

// NewGzipDecoder returns a decoder of gzip members on zlib.
func NewGzipDecoder() (*Decoder, error) {
	z := newZlibStream(false)
	return &Decoder{library: z}, z.error(C.open_inflate(z.stream))
}

func (z *zlibStream) run(dst, src []byte, flush C.int) (made, used int, ended bool, err error) {
	code := C.run(z.stream, C.int(flag(z.deflating)), flush, pointer(dst), C.uInt(len(dst)), pointer(src), C.uInt(len(src)))
	return len(dst) - int(z.stream.avail_out), len(src) - int(z.stream.avail_in), code == C.Z_STREAM_END, z.error(code)
}

func (z *zlibStream) Encode(dst, src []byte, how Directive) ([]byte, error) {
	flush := [...]C.int{Continue: C.Z_NO_FLUSH, Flush: z.flush, End: C.Z_FINISH}[how]
	for {
		dst = slices.Grow(dst, room)
		made, used, ended, err := z.run(dst[len(dst):len(dst)+room], src, flush)
		dst = dst[:len(dst)+made]
		src = src[used:]
		if made < room || ended || err != nil {
			return dst, err
		}
	}
}

func (z *zlibStream) step(dst, src []byte) (made, used int, ended bool, err error) {
	return z.run(dst, src, C.Z_NO_FLUSH)
}

func (z *zlibStream) Close() { z.free() }

func (z *zlibStream) free() {
	if z.deflating {
		C.deflateEnd(z.stream)
	} else {
		C.inflateEnd(z.stream)
	}
	C.free(unsafe.Pointer(z.stream))
}

func (z *zlibStream) error(code C.int) error {
	if code >= 0 || code == C.Z_BUF_ERROR { // which only says that there was nothing to do
		return nil
	}
	return fmt.Errorf("zlib: error %d: %s", code, C.GoString(z.stream.msg))
}
