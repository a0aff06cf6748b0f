package coding

import (
	"encoding/binary"
	"math/bits"
)

const (
	lowBitOfEach  = 0x0101010101010101
	highBitOfEach = 0x8080808080808080
)

// Matches returns the top bit of each of eight bytes that equals b.
func Matches(eight uint64, b byte) uint64 {
	const low7 = ^uint64(highBitOfEach)
	x := eight ^ uint64(b)*lowBitOfEach
	return ^(x&low7 + low7 | x | low7)
}

// indexEither returns the index of the first a or b in p, or else len(p). It is
// quicker than package bytes when that is near.
func indexEither(p []byte, a, b byte) int {
	at := 0
	for ; at+8 <= len(p); at += 8 {
		eight := binary.LittleEndian.Uint64(p[at:])
		if found := Matches(eight, a) | Matches(eight, b); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(p) && p[at] != a && p[at] != b {
		at++
	}
	return at
}
