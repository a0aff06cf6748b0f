//go:build clibs

package clib

/*
#cgo LDFLAGS: -llz4
#include <lz4frame.h>
*/
import "C"

import (
	"fmt"
	"slices"
	"unsafe"
)

// LZ4BlockSize is the largest block that an LZ4 frame may hold.
type LZ4BlockSize int

// The block sizes.
const (
	Block64KiB  LZ4BlockSize = C.LZ4F_max64KB
	Block256KiB LZ4BlockSize = C.LZ4F_max256KB
	Block1MiB   LZ4BlockSize = C.LZ4F_max1MB
	Block4MiB   LZ4BlockSize = C.LZ4F_max4MB
)

// LZ4Options shapes LZ4 frames. The zero value is what the C server writes:
// linked blocks of 64 KiB, with no checksum and no size.
type LZ4Options struct {
	Level         int
	BlockSize     LZ4BlockSize
	Independent   bool // no block refers to an earlier one
	BlockChecksum bool
	Checksum      bool
	ContentSize   int // declared by the first frame, which must hold exactly that
}

type lz4Encoder struct {
	ctx     *C.LZ4F_cctx
	prefs   *C.LZ4F_preferences_t
	inFrame bool
}

// NewLZ4Encoder returns an encoder on liblz4.
func NewLZ4Encoder(options LZ4Options) (Encoder, error) {
	var ctx *C.LZ4F_cctx
	if err := lz4Error(C.LZ4F_createCompressionContext(&ctx, C.LZ4F_VERSION)); err != nil {
		return nil, err
	}
	return &lz4Encoder{ctx: ctx, prefs: &C.LZ4F_preferences_t{
		compressionLevel: C.int(options.Level),
		frameInfo: C.LZ4F_frameInfo_t{
			blockSizeID:         C.LZ4F_blockSizeID_t(options.BlockSize),
			blockMode:           C.LZ4F_blockMode_t(flag(options.Independent)),
			blockChecksumFlag:   C.LZ4F_blockChecksum_t(flag(options.BlockChecksum)),
			contentChecksumFlag: C.LZ4F_contentChecksum_t(flag(options.Checksum)),
			contentSize:         C.ulonglong(options.ContentSize),
		},
	}}, nil
}

func (e *lz4Encoder) Encode(dst, src []byte, how Directive) (_ []byte, err error) {
	bound := C.LZ4F_HEADER_SIZE_MAX + C.LZ4F_compressBound(C.size_t(len(src)), e.prefs)
	emit := func(call func(out unsafe.Pointer) C.size_t) {
		if err != nil {
			return
		}
		dst = slices.Grow(dst, int(bound))
		made := call(pointer(dst[len(dst):]))
		err = lz4Error(made)
		if err == nil {
			dst = dst[:len(dst)+int(made)]
		}
	}
	if !e.inFrame {
		emit(func(out unsafe.Pointer) C.size_t { return C.LZ4F_compressBegin(e.ctx, out, bound, e.prefs) })
		e.prefs.frameInfo.contentSize = 0
	}
	emit(func(out unsafe.Pointer) C.size_t {
		return C.LZ4F_compressUpdate(e.ctx, out, bound, pointer(src), C.size_t(len(src)), nil)
	})
	switch how {
	case Flush:
		emit(func(out unsafe.Pointer) C.size_t { return C.LZ4F_flush(e.ctx, out, bound, nil) })
	case End:
		emit(func(out unsafe.Pointer) C.size_t { return C.LZ4F_compressEnd(e.ctx, out, bound, nil) })
	}
	e.inFrame = how != End
	return dst, err
}

func (e *lz4Encoder) Close() {
	C.LZ4F_freeCompressionContext(e.ctx)
	e.ctx = nil
}

type lz4Decompressor struct{ ctx *C.LZ4F_dctx }

// NewLZ4Decoder returns a decoder on liblz4.
func NewLZ4Decoder() (*Decoder, error) {
	var ctx *C.LZ4F_dctx
	if err := lz4Error(C.LZ4F_createDecompressionContext(&ctx, C.LZ4F_VERSION)); err != nil {
		return nil, err
	}
	return &Decoder{library: &lz4Decompressor{ctx}}, nil
}

func (d *lz4Decompressor) step(dst, src []byte) (made, used int, ended bool, err error) {
	out := C.size_t(len(dst))
	in := C.size_t(len(src))
	code := C.LZ4F_decompress(d.ctx, pointer(dst), &out, pointer(src), &in, nil)
	return int(out), int(in), code == 0, lz4Error(code)
}

func (d *lz4Decompressor) free() {
	C.LZ4F_freeDecompressionContext(d.ctx)
	d.ctx = nil
}

func lz4Error(code C.size_t) error {
	if C.LZ4F_isError(code) == 0 {
		return nil
	}
	return fmt.Errorf("liblz4: %s", C.GoString(C.LZ4F_getErrorName(code)))
}
