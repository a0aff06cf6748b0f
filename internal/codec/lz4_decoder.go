package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/pierrec/lz4/v4"

	"github.com/pgpress/pgpress/internal/pool"
)

const (
	lz4Magic   = 0x184d2204
	lz4History = 64 << 10

	// The bits of a frame's flags.
	lz4Version         = 0x40
	lz4Independent     = 0x20
	lz4BlockChecksums  = 0x10
	lz4ContentSize     = 0x08
	lz4ContentChecksum = 0x04
	lz4DictionaryID    = 0x01
)

type lz4State int

const (
	lz4AtFrame lz4State = iota
	lz4AtBlock
	lz4InCompressedBlock
	lz4InStoredBlock
	lz4AtStoredChecksum
	lz4AtEnd
)

// An lz4Decoder walks a frame and has the library decode its blocks.
type lz4Decoder struct {
	lz4Frame
	out pool.Buffer // the frame's history, then the latest block
}

type lz4Frame struct {
	state              lz4State
	skippable          skippable
	maxWindow          int
	flags              byte
	maxBlock           int
	blockSize          int // for a stored block, what is left of it
	declared, produced uint64
	blockSum, frameSum xxh32
}

func (d *lz4Decoder) begin(maxWindow int) { d.lz4Frame = lz4Frame{maxWindow: maxWindow} }

func (d *lz4Decoder) betweenBlocks() bool { return d.state == lz4AtBlock }

func (d *lz4Decoder) release() { d.out.Release() }

func (d *lz4Decoder) step(in *input, scratch []byte) ([]byte, error) {
	if d.skippable.begun {
		return nil, d.skippable.step(in)
	}
	switch d.state {
	case lz4AtFrame:
		return nil, d.readFrameHeader(in)
	case lz4AtBlock:
		return nil, d.readBlockHeader(in)
	case lz4InCompressedBlock:
		return d.readCompressed(in, scratch)
	case lz4InStoredBlock:
		return d.readStored(in)
	case lz4AtStoredChecksum:
		return nil, d.readStoredChecksum(in)
	}
	return nil, d.readEnd(in)
}

func (d *lz4Decoder) readFrameHeader(in *input) error {
	start, err := in.peek(5)
	switch {
	case err != nil:
		return err
	case isSkippable(start):
		return d.skippable.step(in)
	case binary.LittleEndian.Uint32(start) != lz4Magic:
		return fmt.Errorf("a frame begins with the wrong magic number %x", start[:4])
	}
	d.flags = start[4]
	header, err := in.take(7 + d.sizeIf(lz4ContentSize, 8) + d.sizeIf(lz4DictionaryID, 4))
	if err != nil {
		return err
	}
	descriptor := header[4 : len(header)-1]
	checksum := header[len(header)-1]
	switch {
	case d.flags&0xc2 != lz4Version, descriptor[1]&0xcf != 0x40:
		return fmt.Errorf("bad frame descriptor %x", descriptor[:2])
	case checksum != lz4HeaderChecksum(descriptor):
		return errors.New("the frame header's checksum is wrong")
	case d.flags&lz4ContentSize != 0:
		d.declared = binary.LittleEndian.Uint64(descriptor[2:])
	}
	d.state = lz4AtBlock
	sizeCode := descriptor[1] >> 4 // from 4, for 64 KiB, to 7, for 4 MiB
	d.maxBlock = 1 << (8 + 2*sizeCode)
	if d.maxBlock > 1<<20 { // It is held twice, before and after decoding.
		return checkWindow(2*uint64(d.maxBlock), d.maxWindow)
	}
	return checkWindow(uint64(d.maxBlock), d.maxWindow)
}

func lz4HeaderChecksum(descriptor []byte) byte {
	var h xxh32
	h.write(descriptor)
	return byte(h.sum() >> 8)
}

// sizeIf returns the size of a field that is present only with a flag.
func (d *lz4Decoder) sizeIf(flag byte, size int) int {
	if d.flags&flag == 0 {
		return 0
	}
	return size
}

func (d *lz4Decoder) readBlockHeader(in *input) error {
	p, err := in.take(4)
	if err != nil {
		return err
	}
	header := binary.LittleEndian.Uint32(p)
	d.blockSize = int(header &^ lz4Stored)
	d.blockSum = xxh32{}
	switch {
	case header == 0:
		d.state = lz4AtEnd
	case d.blockSize > d.maxBlock:
		return fmt.Errorf("a block of %d bytes is above the frame's limit of %d", d.blockSize, d.maxBlock)
	case header&lz4Stored != 0:
		d.state = lz4InStoredBlock
	default:
		d.state = lz4InCompressedBlock
	}
	return nil
}

func (d *lz4Decoder) readCompressed(in *input, scratch []byte) ([]byte, error) {
	p, err := in.take(d.blockSize + d.sizeIf(lz4BlockChecksums, 4))
	if err != nil {
		return nil, err
	}
	block := p[:d.blockSize]
	checksum := p[d.blockSize:]
	if len(checksum) > 0 {
		d.blockSum.write(block)
	}
	if err := d.blockSum.verify(checksum, "a block's"); err != nil {
		return nil, err
	}
	d.state = lz4AtBlock
	// Blocks are usually well below the frame's limit, so the attempt pays.
	if len(scratch) >= 2*lz4History {
		scratch = scratch[:min(len(scratch), d.maxBlock)]
		if n, err := lz4.UncompressBlockWithDict(block, scratch, d.history()); err == nil {
			return d.remember(scratch[:n]), nil
		}
	}
	history, room := d.makeRoom(d.maxBlock)
	n, err := lz4.UncompressBlockWithDict(block, room, history)
	if err != nil {
		return nil, fmt.Errorf("corrupt block: %w", err)
	}
	d.out.B = d.out.B[:len(d.out.B)+n]
	return d.count(room[:n]), nil
}

// readStored delivers a stored block as it arrives, like liblz4.
func (d *lz4Decoder) readStored(in *input) ([]byte, error) {
	part := in.upTo(d.blockSize)
	d.blockSize -= len(part)
	if d.blockSize == 0 {
		d.state = lz4AtStoredChecksum
	} else if len(part) == 0 {
		return nil, errStarved
	}
	if d.flags&lz4BlockChecksums != 0 {
		d.blockSum.write(part)
	}
	return d.remember(part), nil
}

// remember takes note of output that lies elsewhere.
func (d *lz4Decoder) remember(plain []byte) []byte {
	latest := tail(plain, lz4History)
	if len(latest) == lz4History {
		d.out.B = d.out.B[:0]
	}
	d.makeRoom(len(latest))
	d.out.B = append(d.out.B, latest...)
	return d.count(plain)
}

func (d *lz4Decoder) history() []byte {
	if d.flags&lz4Independent != 0 {
		return nil
	}
	return tail(d.out.B, lz4History)
}

func (d *lz4Decoder) readStoredChecksum(in *input) error {
	checksum, err := in.take(d.sizeIf(lz4BlockChecksums, 4))
	if err != nil {
		return err
	}
	d.state = lz4AtBlock
	return d.blockSum.verify(checksum, "a block's")
}

// makeRoom returns n bytes of room, and the history that lies before them.
func (d *lz4Decoder) makeRoom(n int) (history, room []byte) {
	if d.flags&lz4Independent != 0 {
		d.out.B = d.out.B[:0]
	}
	if len(d.out.B)+n > cap(d.out.B) {
		d.out.B = append(d.out.B[:0], tail(d.out.B, lz4History)...)
		d.out.Grow(lz4History + d.maxBlock - len(d.out.B))
	}
	return tail(d.out.B, lz4History), d.out.B[len(d.out.B):][:n:n]
}

func (d *lz4Decoder) count(plain []byte) []byte {
	d.produced += uint64(len(plain))
	if d.flags&lz4ContentChecksum != 0 {
		d.frameSum.write(plain)
	}
	return plain
}

func (d *lz4Decoder) readEnd(in *input) error {
	if d.declared != 0 && d.declared != d.produced {
		return fmt.Errorf("the frame declares %d bytes and holds %d", d.declared, d.produced)
	}
	checksum, err := in.take(d.sizeIf(lz4ContentChecksum, 4))
	if err == nil {
		err = d.frameSum.verify(checksum, "the frame's")
	}
	if err != nil {
		return err
	}
	return io.EOF
}
