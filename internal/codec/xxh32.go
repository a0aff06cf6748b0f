package codec

import (
	"encoding/binary"
	"fmt"
	"math/bits"
)

const (
	prime1 = 2654435761
	prime2 = 2246822519
	prime3 = 3266489917
	prime4 = 668265263
	prime5 = 374761393
)

// xxh32 is the checksum of LZ4 frames, XXH32 with the seed 0. The LZ4 library
// does not export its own. The zero value is ready.
type xxh32 struct {
	lanes  [4]uint32
	stripe [16]byte
	length uint64
}

func (h *xxh32) write(p []byte) {
	if h.length == 0 {
		h.lanes = [4]uint32{(prime1 + prime2) % (1 << 32), prime2, 0, 1<<32 - prime1}
	}
	for len(p) > 0 {
		n := copy(h.stripe[h.length%16:], p)
		p = p[n:]
		h.length += uint64(n)
		if h.length%16 != 0 {
			return
		}
		for i, lane := range h.lanes {
			h.lanes[i] = bits.RotateLeft32(lane+binary.LittleEndian.Uint32(h.stripe[4*i:])*prime2, 13) * prime1
		}
	}
}

func (h *xxh32) sum() uint32 {
	sum := uint32(prime5)
	if h.length >= 16 {
		sum = 0
		for i, rotation := range [...]int{1, 7, 12, 18} {
			sum += bits.RotateLeft32(h.lanes[i], rotation)
		}
	}
	sum += uint32(h.length)
	rest := h.stripe[:h.length%16]
	for ; len(rest) >= 4; rest = rest[4:] {
		sum = bits.RotateLeft32(sum+binary.LittleEndian.Uint32(rest)*prime3, 17) * prime4
	}
	for _, b := range rest {
		sum = bits.RotateLeft32(sum+uint32(b)*prime5, 11) * prime1
	}
	sum = (sum ^ sum>>15) * prime2
	sum = (sum ^ sum>>13) * prime3
	return sum ^ sum>>16
}

// verify compares the sum with a checksum from the stream, if there is one.
func (h *xxh32) verify(checksum []byte, whose string) error {
	if len(checksum) > 0 && binary.LittleEndian.Uint32(checksum) != h.sum() {
		return fmt.Errorf("%s checksum is wrong", whose)
	}
	return nil
}
