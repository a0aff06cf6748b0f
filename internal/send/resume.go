package send

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
)

// Standard CompressedData permits one zstd frame for each reply. A sender that has given its
// codec back therefore continues the frame with the blocks of a new one.
//
// Those blocks refer to no earlier history or entropy table. The one other thing that a decoder
// carries from block to block is its three recent offsets, so the new codec must set each before
// it uses it. The library does not promise that, and the program that embeds pgpress chooses its
// version. So each level proves it once, and without that proof the blocks go uncompressed.

// The levels that are tried. The library's lower ones are all alike, and its higher ones may fail.
const minResumedLevel, maxResumedLevel = -1, 9

var resumable = func() (byLevel [maxResumedLevel - minResumedLevel + 1]func() bool) {
	for i := range byLevel {
		byLevel[i] = sync.OnceValue(func() bool { return proveResumable(minResumedLevel + i) })
	}
	return byLevel
}()

// resume appends src to a frame that another codec began. The codec has no frame open.
func resume(encoder *codec.Encoder, dst, src []byte) ([]byte, error) {
	encoder.Method.Level = min(max(encoder.Method.Level, minResumedLevel), maxResumedLevel)
	if !resumable[encoder.Method.Level-minResumedLevel]() {
		return appendRawBlocks(dst, src), nil
	}
	return appendBlocks(encoder, dst, src)
}

// appendBlocks begins a frame, and leaves out its header.
func appendBlocks(encoder *codec.Encoder, dst, src []byte) ([]byte, error) {
	const frameHeaderSize = 6 // the magic number, the descriptor and the window
	start := len(dst)
	dst, err := encoder.Append(dst, src)
	if err != nil {
		return nil, err
	}
	return slices.Delete(dst, start, start+frameHeaderSize), nil
}

func appendRawBlocks(dst, src []byte) []byte {
	const maxBlock = 64 << 10 // the least window
	for block := range slices.Chunk(src, maxBlock) {
		header := len(block) << 3
		dst = append(append(dst, byte(header), byte(header>>8), byte(header>>16)), block...)
	}
	return dst
}

// proveResumable decodes a frame that many codecs wrote. Their texts repeat at the offsets with
// which a new frame starts, and each leaves the decoder with other ones.
func proveResumable(level int) bool {
	const window = 64 << 10
	encoder := codec.Encoder{Method: compress.Method{Algorithm: compress.Zstd, Level: level}, MaxWindow: window}
	random := rand.NewChaCha8([32]byte{})
	var frame, want []byte
	for _, first := range []int{11, 1, 4, 8} {
		start := len(want)
		for _, offset := range []int{first, 1, 4, 8, 23, 29, 31} {
			unit := make([]byte, offset)
			_, _ = random.Read(unit) // It never fails.
			want = append(want, bytes.Repeat(unit, 200/offset)...)
		}
		var err error
		if start == 0 {
			frame, err = encoder.Append(frame, want)
		} else {
			frame, err = appendBlocks(&encoder, frame, want[start:])
		}
		encoder.End(nil)
		if err != nil {
			return false
		}
	}
	decoder := codec.Decoder{Algorithm: compress.Zstd, MaxWindow: window}
	defer decoder.Reset()
	for {
		plain, n, err := decoder.Decode(frame)
		if err != nil || len(plain) == 0 || !bytes.HasPrefix(want, plain) {
			return err == nil && len(plain) == 0 && len(want) == 0
		}
		frame, want = frame[n:], want[len(plain):]
	}
}
