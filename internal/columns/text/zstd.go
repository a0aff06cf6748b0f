package text

import (
	"bytes"
	"encoding/binary"

	"github.com/klauspost/compress/zstd"

	"github.com/pgpress/pgpress/internal/pool"
)

// A section in zstd is the blocks of a frame, without the header and the last block,
// which would be the same for all.
const (
	windowLog  = 18
	magic      = "\x28\xb5\x2f\xfd"
	headerSize = len(magic) + 2
	lastBlock  = "\x01\x00\x00"
)

// An encoderKind has a pool of its own, because the library would make its tables anew
// for a change in either field.
type encoderKind struct {
	level       zstd.EncoderLevel
	withHistory bool
}

type encoder struct {
	*zstd.Encoder
	out bytes.Buffer
}

var encoders pool.Group[encoderKind, *encoder]

// appendZstd appends a section, with a block that ends at each cut.
func appendZstd(dst, section []byte, cuts []int, history []byte, level int) []byte {
	// The library's fastest level does about as well as the C library's default, 3.
	kind := encoderKind{min(zstd.EncoderLevelFromZstd(level-1), zstd.SpeedBestCompression), len(history) > 0}
	home := encoders.Of(kind)
	e, ok := home.Get()
	if !ok {
		e = &encoder{Encoder: must(zstd.NewWriter(nil,
			zstd.WithWindowSize(1<<windowLog), // before the level, which would halve the blocks
			zstd.WithEncoderLevel(kind.level),
			zstd.WithAllLitEntropyCompression(true), // or base64 does not shrink
			zstd.WithEncoderConcurrency(1),
			zstd.WithLowerEncoderMem(true),
			zstd.WithEncoderCRC(false),
		))}
	}
	defer home.Put(e)

	e.out.Reset()
	if kind.withHistory {
		check(e.ResetWithOptions(&e.out, zstd.WithEncoderDictRaw(0, history)))
	} else {
		e.Reset(&e.out)
	}
	for i, start := 0, 0; start < len(section); i++ {
		end := len(section)
		if i < len(cuts) {
			end = cuts[i]
		}
		start += must(e.Write(section[start:end]))
		check(e.Flush())
	}
	return append(dst, e.out.Bytes()[headerSize:]...)
}

type decoder struct {
	*zstd.Decoder
	frame, out []byte
}

var decoders pool.Pool[*decoder]

// readZstd fills plain from a section.
func readZstd(plain, blocks, history []byte) error {
	d, ok := decoders.Get()
	if !ok {
		d = &decoder{Decoder: must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)))}
	}
	defer decoders.Put(d)

	const hasContentSize, overrun = 0x80, 64
	size := len(history) + len(plain)
	d.frame = append(append(d.frame[:0], magic...), hasContentSize, (windowLog-10)<<3)
	d.frame = binary.LittleEndian.AppendUint32(d.frame, uint32(size))
	// A raw block does what a dictionary would, and allocates nothing.
	if raw := len(history) << 3; raw > 0 {
		d.frame = append(append(d.frame, byte(raw), byte(raw>>8), byte(raw>>16)), history...)
	}
	d.frame = append(append(d.frame, blocks...), lastBlock...)
	if cap(d.out) < size+overrun {
		d.out = make([]byte, 0, size+size/4+overrun)
	}
	out, err := d.DecodeAll(d.frame, d.out[:0:size+overrun])
	if err != nil {
		return err
	}
	if len(out) != size {
		return errOtherSize
	}
	copy(plain, out[len(history):])
	return nil
}

// check is for errors that the library has only for bad options, or for a failing io.Writer.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
