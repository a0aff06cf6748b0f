package codec

import (
	"math/bits"

	"github.com/klauspost/compress/zstd"

	"github.com/pgpress/pgpress/compress"
)

const (
	zstdMinWindow = 64 << 10
	zstdMaxWindow = 128 << 20
	// zstdRawLiterals is an effort below the library's levels: the fastest of
	// them without entropy coding, which is what negative levels mean in C.
	zstdRawLiterals = -1
)

// zstdTiers maps libzstd's levels onto the Go library's. On rows its fastest
// level is about as small and as quick as libzstd's default, hence the shift.
var zstdTiers = []struct{ upToLevel, effort, window int }{
	{-1, zstdRawLiterals, 512 << 10},
	{3, int(zstd.SpeedFastest), 512 << 10},
	{6, int(zstd.SpeedDefault), 2 << 20},
	{9, int(zstd.SpeedBetterCompression), 4 << 20},
	{17, int(zstd.SpeedBestCompression), 8 << 20},
	{19, int(zstd.SpeedUltraCompression), 8 << 20},
	{20, int(zstd.SpeedUltraCompression), 32 << 20},
	{21, int(zstd.SpeedUltraCompression), 64 << 20},
	{22, int(zstd.SpeedUltraCompression), zstdMaxWindow},
}

func tuneZstd(m compress.Method, maxWindow int) tuning {
	t := tuning{algorithm: compress.Zstd}
	for _, tier := range zstdTiers {
		t.effort = tier.effort
		t.window = tier.window
		if m.Level <= tier.upToLevel {
			break
		}
	}
	if m.Long {
		t.window = zstdMaxWindow
	}
	if maxWindow > 0 {
		powerOfTwo := 1 << (bits.Len(uint(maxWindow)) - 1)
		t.window = min(t.window, max(powerOfTwo, zstdMinWindow))
	}
	return t
}

// zstdMemory adds up the library's tables, its history and its blocks, as measured.
func zstdMemory(t tuning) int {
	tables := 256 << 10
	switch zstd.EncoderLevel(t.effort) {
	case zstd.SpeedDefault:
		tables = 1280 << 10
	case zstd.SpeedBetterCompression:
		tables = 4 << 20
	case zstd.SpeedBestCompression:
		tables = 34 << 20
	case zstd.SpeedUltraCompression:
		tables = min(16*t.window, 8<<20+2*t.window)
	}
	return tables + t.window + 6*min(t.window, zstdMaxBlock)
}

type zstdEncoder struct {
	lib *zstd.Encoder
	out appender
}

func newZstdEncoder(t tuning) (frameEncoder, error) {
	lib, err := zstd.NewWriter(nil,
		// The window comes before the level, which would otherwise halve the blocks.
		zstd.WithWindowSize(t.window),
		zstd.WithEncoderLevel(max(zstd.EncoderLevel(t.effort), zstd.SpeedFastest)),
		zstd.WithNoEntropyCompression(t.effort == zstdRawLiterals),
		zstd.WithAllLitEntropyCompression(t.effort != zstdRawLiterals), // or base64 does not shrink
		zstd.WithEncoderConcurrency(1),
		zstd.WithLowerEncoderMem(true),
		zstd.WithEncoderCRC(false),
	)
	return &zstdEncoder{lib: lib}, err
}

func (e *zstdEncoder) begin(dst []byte) []byte {
	e.lib.Reset(&e.out)
	return dst
}

func (e *zstdEncoder) appendBlocks(dst, src []byte) ([]byte, error) {
	return e.out.flushed(dst, src, e.lib)
}

// appendEnd needs no help from the library: without a checksum, an empty last
// block closes any flushed frame.
func (*zstdEncoder) appendEnd(dst []byte) []byte { return append(dst, 1, 0, 0) }
