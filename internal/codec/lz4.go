package codec

import (
	"encoding/binary"
	"slices"

	"github.com/pierrec/lz4/v4"

	"github.com/pgpress/pgpress/compress"
)

const (
	lz4Stored = 1 << 31 // in a block's size: the block is not compressed
	// Linking a block to the ones before it costs more than half of the speed,
	// and pays only when the block is short.
	lz4LinkedBelow = 8 << 10
	lz4Dictionary  = 4 << 10
)

func tuneLZ4(m compress.Method, maxWindow int) tuning {
	t := tuning{algorithm: compress.LZ4, window: 256 << 10}
	if m.Level >= 3 { // liblz4's first level of high compression
		t.effort = m.Level
	}
	if maxWindow > 0 && maxWindow < t.window {
		t.window = 64 << 10
	}
	return t
}

func lz4Memory(tuning) int { return 416 << 10 }

type lz4Encoder struct {
	maxBlock int
	fast     lz4.Compressor
	high     *lz4.CompressorCCompatHC // nil at the fast levels
	recent   []byte                   // the frame's latest bytes
}

func newLZ4Encoder(t tuning) (frameEncoder, error) {
	e := &lz4Encoder{maxBlock: t.window, recent: make([]byte, 0, 4*lz4Dictionary)}
	if t.effort > 0 {
		e.high = &lz4.CompressorCCompatHC{Level: lz4.CompressionLevel(t.effort)}
	}
	return e, nil
}

func (e *lz4Encoder) begin(dst []byte) []byte {
	e.recent = e.recent[:0]
	descriptor := []byte{lz4Version, 0x50} // linked blocks, no checksums
	if e.maxBlock == 64<<10 {
		descriptor[1] = 0x40
	}
	dst = append(binary.LittleEndian.AppendUint32(dst, lz4Magic), descriptor...)
	return append(dst, lz4HeaderChecksum(descriptor))
}

func (e *lz4Encoder) appendBlocks(dst, src []byte) ([]byte, error) {
	for block := range slices.Chunk(src, e.maxBlock) {
		start := len(dst) + 4
		end := start + lz4.CompressBlockBound(len(block))
		dst = slices.Grow(dst, end-len(dst))
		n, err := e.compress(block, dst[start:end])
		if err != nil {
			return dst, err
		}
		if n < len(block) {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(n))[:start+n]
		} else {
			dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(block))|lz4Stored), block...)
		}
		e.remember(block)
	}
	return dst, nil
}

func (e *lz4Encoder) compress(block, dst []byte) (int, error) {
	switch {
	case len(block) < lz4LinkedBelow && len(e.recent) > 0:
		// The library knows a dictionary by its address and length. Make it
		// forget the last one, whose bytes may have changed.
		if _, err := e.fast.CompressBlockWithDict(nil, dst, nil); err != nil {
			return 0, err
		}
		return e.fast.CompressBlockWithDict(block, dst, tail(e.recent, lz4Dictionary))
	case e.high != nil:
		return e.high.CompressBlock(block, dst)
	}
	return e.fast.CompressBlock(block, dst)
}

func (e *lz4Encoder) remember(block []byte) {
	if len(block) >= lz4Dictionary {
		e.recent = e.recent[:0]
		block = tail(block, lz4Dictionary)
	}
	if len(e.recent)+len(block) > cap(e.recent) {
		e.recent = append(e.recent[:0], tail(e.recent, lz4Dictionary)...)
	}
	e.recent = append(e.recent, block...)
}

func (*lz4Encoder) appendEnd(dst []byte) []byte { return append(dst, 0, 0, 0, 0) }

func tail(p []byte, n int) []byte { return p[max(len(p)-n, 0):] }
