package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/klauspost/compress/zstd"

	"github.com/pgpress/pgpress/internal/pool"
)

const (
	zstdMagic    = 0xfd2fb528
	zstdMaxBlock = 128 << 10
	// The library keeps its window for good, so larger ones are not pooled.
	zstdMaxPooledWindow = 8 << 20
)

// The types of blocks.
const (
	zstdRaw = iota
	zstdRLE
	zstdCompressed
)

type zstdState int

const (
	zstdAtFrame zstdState = iota
	zstdAtBlock
	zstdInBlock
	zstdAtEnd
)

// A zstdDecoder walks a frame, and feeds the library one whole block at a time.
// It marks no block as the last and adds an empty one that is, so that output
// never waits for a checksum.
type zstdDecoder struct {
	zstdFrame
	out pool.Buffer
}

type zstdFrame struct {
	state       zstdState
	skippable   skippable
	maxWindow   int
	maxBlock    int
	hasChecksum bool
	blockType   int
	blockSize   int // for a raw block, what is left of it
	lastBlock   bool
	engine      *zstdEngine
}

func (d *zstdDecoder) begin(maxWindow int) { d.zstdFrame = zstdFrame{maxWindow: maxWindow} }

func (d *zstdDecoder) betweenBlocks() bool { return d.state == zstdAtBlock }

func (d *zstdDecoder) release() {
	if d.engine != nil {
		d.engine.release()
		d.engine = nil
	}
	d.out.Release()
}

func (d *zstdDecoder) step(in *input, scratch []byte) ([]byte, error) {
	switch {
	case d.skippable.begun:
		return nil, d.skippable.step(in)
	case d.state == zstdAtFrame:
		return nil, d.readFrameHeader(in)
	case d.state == zstdAtBlock:
		return nil, d.readBlockHeader(in)
	case d.state == zstdInBlock:
		return d.readBlock(in, scratch)
	}
	return nil, d.readEnd(in)
}

func (d *zstdDecoder) readFrameHeader(in *input) error {
	start, err := in.peek(5)
	switch {
	case err != nil:
		return err
	case isSkippable(start):
		return d.skippable.step(in)
	case binary.LittleEndian.Uint32(start) != zstdMagic:
		return fmt.Errorf("a frame begins with the wrong magic number %x", start[:4])
	}
	encoded, err := in.take(zstdHeaderSize(start[4]))
	if err != nil {
		return err
	}
	var header zstd.Header
	if err := header.Decode(encoded); err != nil {
		return fmt.Errorf("bad frame header: %w", err)
	}
	if header.DictionaryID != 0 {
		return errors.New("the frame needs a dictionary")
	}
	window := header.WindowSize
	if header.SingleSegment {
		window = header.FrameContentSize
	}
	if err := checkWindow(window, d.maxWindow); err != nil {
		return err
	}
	d.state = zstdAtBlock
	d.hasChecksum = header.HasCheckSum
	d.maxBlock = min(int(window), zstdMaxBlock)
	d.engine, err = borrowZstdEngine(int(window), encoded)
	return err
}

// zstdHeaderSize reads the size of a frame's header from its descriptor.
func zstdHeaderSize(descriptor byte) int {
	dictionaryID := [...]int{0, 1, 2, 4}[descriptor&3]
	contentSize := [...]int{0, 2, 4, 8}[descriptor>>6]
	if singleSegment := descriptor&0x20 != 0; singleSegment {
		return 5 + dictionaryID + max(contentSize, 1)
	}
	return 6 + dictionaryID + contentSize
}

func (d *zstdDecoder) readBlockHeader(in *input) error {
	p, err := in.take(3)
	if err != nil {
		return err
	}
	header := int(p[0]) | int(p[1])<<8 | int(p[2])<<16
	d.state = zstdInBlock
	d.lastBlock = header&1 != 0
	d.blockType = header >> 1 & 3
	d.blockSize = header >> 3
	switch {
	case d.blockType > zstdCompressed:
		return errors.New("a block has the reserved type")
	case d.blockSize > d.maxBlock:
		return fmt.Errorf("a block of %d bytes is above the frame's limit of %d", d.blockSize, d.maxBlock)
	}
	return nil
}

func (d *zstdDecoder) readBlock(in *input, scratch []byte) (plain []byte, err error) {
	var content []byte
	size := d.blockSize
	switch d.blockType {
	case zstdRaw:
		// libzstd delivers a raw block as it arrives, and so must we, or a
		// plain message between two wrappers could overtake it.
		content = in.upTo(size)
		size = len(content)
		if size == 0 && d.blockSize > 0 {
			return nil, errStarved
		}
	case zstdRLE:
		content, err = in.take(1)
	default:
		content, err = in.take(size)
	}
	if err != nil {
		return nil, err
	}
	d.blockSize -= size
	if d.blockSize == 0 {
		d.state = zstdAtBlock
		if d.lastBlock {
			d.state = zstdAtEnd
		}
	}
	// After a block that yields nothing the library would read on, and starve.
	if d.blockType != zstdCompressed && size == 0 || d.blockType == zstdCompressed && zstdYieldsNothing(content) {
		return nil, nil
	}
	plain, err = d.engine.decode(size<<3|d.blockType<<1, content, d.room(scratch))
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return plain, err
}

// room returns a place for the largest block that the library accepts.
func (d *zstdDecoder) room(scratch []byte) []byte {
	size := max(d.maxBlock, zstd.MinWindowSize)
	if len(scratch) >= size {
		return scratch
	}
	d.out.Grow(size)
	return d.out.B[:size]
}

// zstdYieldsNothing recognises a compressed block without literals or sequences.
func zstdYieldsNothing(block []byte) bool {
	if len(block) < 2 || block[0]&3 > zstdRLE {
		return false
	}
	headerSize := [...]int{1, 2, 1, 3}[block[0]>>2&3]
	runByte := int(block[0] & 3)
	if len(block) != headerSize+runByte+1 || block[len(block)-1] != 0 {
		return false
	}
	if headerSize == 1 {
		return block[0]>>3 == 0
	}
	return block[0]>>4|block[1]|block[headerSize-1] == 0
}

func (d *zstdDecoder) readEnd(in *input) (err error) {
	var checksum []byte
	if d.hasChecksum {
		checksum, err = in.take(4)
		if err != nil {
			return err
		}
	}
	const emptyLastBlock = 1
	_, err = d.engine.decode(emptyLastBlock, checksum, d.engine.nothing[:])
	return err
}

// A zstdEngine is the library's decoder, and the source that it reads from.
type zstdEngine struct {
	lib     *zstd.Decoder
	home    *pool.Pool[*zstdEngine] // nil if it is not to be kept
	headers []byte                  // what the library reads first
	content []byte                  // and next
	storage [zstd.HeaderMaxSize + 4]byte
	nothing [1]byte // room for reading the end of the frame
}

var zstdEngines pool.Group[int, *zstdEngine]

func borrowZstdEngine(window int, frameHeader []byte) (*zstdEngine, error) {
	home := zstdEngines.Of(bits.Len(uint(max(window, zstdMinWindow) - 1)))
	e, ok := home.Get()
	if !ok {
		lib, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false))
		if err != nil {
			return nil, err
		}
		e = &zstdEngine{lib: lib}
		if window <= zstdMaxPooledWindow {
			e.home = home
		}
	}
	e.headers = append(e.storage[:0], frameHeader...)
	return e, e.lib.Reset(e)
}

func (e *zstdEngine) release() {
	if e.home != nil {
		e.home.Put(e)
	}
}

// decode decodes one block into out, which must hold all of it.
func (e *zstdEngine) decode(blockHeader int, content, out []byte) ([]byte, error) {
	e.headers = append(e.headers, byte(blockHeader), byte(blockHeader>>8), byte(blockHeader>>16))
	e.content = content
	n, err := e.lib.Read(out)
	e.headers = e.storage[:0]
	e.content = nil
	return out[:n], err
}

// Read serves the library.
func (e *zstdEngine) Read(p []byte) (int, error) {
	part := &e.headers
	if len(*part) == 0 {
		part = &e.content
	}
	if len(*part) == 0 {
		return 0, io.EOF
	}
	n := copy(p, *part)
	*part = (*part)[n:]
	return n, nil
}
