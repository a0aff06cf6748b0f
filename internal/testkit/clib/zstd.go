//go:build clibs

package clib

/*
#cgo LDFLAGS: -lzstd
#include <zstd.h>

// The buffer structs are built here because cgo forbids passing Go memory that
// holds Go pointers.
typedef struct { size_t code, made, used; } progress;

static progress zstd_compress(ZSTD_CCtx *c, void *dst, size_t room, void *src, size_t size, int how) {
	ZSTD_outBuffer out = {dst, room, 0};
	ZSTD_inBuffer in = {src, size, 0};
	size_t code = ZSTD_compressStream2(c, &out, &in, (ZSTD_EndDirective)how);
	return (progress){code, out.pos, in.pos};
}

static progress zstd_decompress(ZSTD_DCtx *d, void *dst, size_t room, void *src, size_t size) {
	ZSTD_outBuffer out = {dst, room, 0};
	ZSTD_inBuffer in = {src, size, 0};
	size_t code = ZSTD_decompressStream(d, &out, &in);
	return (progress){code, out.pos, in.pos};
}
*/
import "C"

import (
	"errors"
	"fmt"
	"slices"
)

// ZstdOptions shapes zstd frames. A zero field is libzstd's default.
//
// A frame that is written by a single call with End always declares its size.
type ZstdOptions struct {
	Level       int
	WindowLog   int
	Long        bool // long-distance matching
	Checksum    bool
	ContentSize int // declared by the first frame, which must hold exactly that
}

type zstdEncoder struct{ ctx *C.ZSTD_CCtx }

// NewZstdEncoder returns an encoder on libzstd.
func NewZstdEncoder(options ZstdOptions) (Encoder, error) {
	e := &zstdEncoder{C.ZSTD_createCCtx()}
	err := errors.Join(
		e.set(C.ZSTD_c_compressionLevel, options.Level),
		e.set(C.ZSTD_c_windowLog, options.WindowLog),
		e.set(C.ZSTD_c_enableLongDistanceMatching, flag(options.Long)),
		e.set(C.ZSTD_c_checksumFlag, flag(options.Checksum)))
	if err == nil && options.ContentSize > 0 {
		err = zstdError(C.ZSTD_CCtx_setPledgedSrcSize(e.ctx, C.ulonglong(options.ContentSize)))
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *zstdEncoder) set(parameter C.ZSTD_cParameter, value int) error {
	return zstdError(C.ZSTD_CCtx_setParameter(e.ctx, parameter, C.int(value)))
}

func (e *zstdEncoder) Encode(dst, src []byte, how Directive) ([]byte, error) {
	for {
		dst = slices.Grow(dst, room)
		p := C.zstd_compress(e.ctx, pointer(dst[len(dst):]), room, pointer(src), C.size_t(len(src)), C.int(how))
		if err := zstdError(p.code); err != nil {
			return dst, err
		}
		dst = dst[:len(dst)+int(p.made)]
		src = src[p.used:]
		if len(src) == 0 && (how == Continue || p.code == 0) {
			return dst, nil
		}
	}
}

func (e *zstdEncoder) Close() {
	C.ZSTD_freeCCtx(e.ctx)
	e.ctx = nil
}

type zstdDecompressor struct{ ctx *C.ZSTD_DCtx }

// NewZstdDecoder returns a decoder on libzstd that refuses windows above
// 1<<maxWindowLog. 0 is libzstd's default, 27.
func NewZstdDecoder(maxWindowLog int) (*Decoder, error) {
	d := &zstdDecompressor{C.ZSTD_createDCtx()}
	if err := zstdError(C.ZSTD_DCtx_setParameter(d.ctx, C.ZSTD_d_windowLogMax, C.int(maxWindowLog))); err != nil {
		d.free()
		return nil, err
	}
	return &Decoder{library: d}, nil
}

func (d *zstdDecompressor) step(dst, src []byte) (made, used int, ended bool, err error) {
	p := C.zstd_decompress(d.ctx, pointer(dst), C.size_t(len(dst)), pointer(src), C.size_t(len(src)))
	return int(p.made), int(p.used), p.code == 0, zstdError(p.code)
}

func (d *zstdDecompressor) free() {
	C.ZSTD_freeDCtx(d.ctx)
	d.ctx = nil
}

func zstdError(code C.size_t) error {
	if C.ZSTD_isError(code) == 0 {
		return nil
	}
	return fmt.Errorf("libzstd: %s", C.GoString(C.ZSTD_getErrorName(code)))
}
