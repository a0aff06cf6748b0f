package compress

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"

	"github.com/klauspost/compress/flate"
)

// Gzip is for peers that have only zlib, with levels from 1 to 9 and the
// default 6. A frame is a gzip member without optional header fields.
const Gzip Algorithm = 1

const (
	gzipDefaultLevel = 6
	// gzipHeader says deflate, no flags, no time and an unknown system.
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
)

func init() {
	codecs[Gzip] = &codec{
		name: "gzip", maxLevel: 9, defaultLevel: gzipDefaultLevel,
		tune: func(m Method, _ int) tuning {
			return tuning{algorithm: Gzip, effort: cmp.Or(m.Level, gzipDefaultLevel)}
		},
		memory: func(t tuning) int { return (720 + 72*t.effort) << 10 },
		newEncoder: func(t tuning) (frameEncoder, error) {
			lib, err := flate.NewWriter(nil, t.effort)
			return &gzipEncoder{lib: lib}, err
		},
		newDecoder: func() frameDecoder { return new(gzipDecoder) },
	}
}

// gzipSums are the two numbers in a member's trailer.
type gzipSums struct{ crc, size uint32 }

func (s *gzipSums) add(p []byte) {
	s.crc = crc32.Update(s.crc, crc32.IEEETable, p)
	s.size += uint32(len(p))
}

type gzipEncoder struct {
	lib  *flate.Writer
	out  appender
	sums gzipSums
}

func (e *gzipEncoder) begin(dst []byte) []byte {
	e.lib.Reset(&e.out)
	e.sums = gzipSums{}
	return append(dst, gzipHeader...)
}

func (e *gzipEncoder) appendBlocks(dst, src []byte) ([]byte, error) {
	e.sums.add(src)
	return e.out.flushed(dst, src, e.lib)
}

func (e *gzipEncoder) appendEnd(dst []byte) []byte {
	dst = append(dst, 3, 0) // an empty last block, with the fixed codes
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, e.sums.crc), e.sums.size)
}
