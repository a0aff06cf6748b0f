package codec

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"

	"github.com/klauspost/compress/flate"

	"github.com/pgpress/pgpress/compress"
)

// gzipHeader says deflate, no flags, no time and an unknown system. A frame is a gzip
// member without optional header fields.
const gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"

func tuneGzip(m compress.Method, _ int) tuning {
	const defaultLevel = 6
	return tuning{algorithm: compress.Gzip, effort: cmp.Or(m.Level, defaultLevel)}
}

func gzipMemory(t tuning) int { return (720 + 72*t.effort) << 10 }

func newGzipEncoder(t tuning) (frameEncoder, error) {
	lib, err := flate.NewWriter(nil, t.effort)
	return &gzipEncoder{lib: lib}, err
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
