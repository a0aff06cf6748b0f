package coding

import (
	"encoding/binary"
	"math/bits"

	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// A Value is a string of bytes in an Arena, and the row that it is from. It has
// no pointer, so that columns are small and cost the collector nothing.
type Value uint64

// NewValue returns the Value for the Arena's bytes from start to end.
func NewValue(start, end int, row numbers.Row) Value {
	return Value(start)<<40 | Value(end-start)<<16 | Value(row)
}

// Null returns SQL's NULL, which is the only Value that starts at 0.
func Null(row numbers.Row) Value { return Value(row) }

// empty has no bytes, and is not NULL.
var empty = NewValue(smallStart, smallStart, 0)

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.Start() == 0 }

// Size returns the count of bytes.
func (v Value) Size() int { return int(v >> 16 & (1<<24 - 1)) }

// Start returns the offset of the bytes in the Arena.
func (v Value) Start() int { return int(v >> 40) }

func (v Value) end() int         { return v.Start() + v.Size() }
func (v Value) row() numbers.Row { return numbers.Row(v) }

// InRow returns v's bytes in another row.
func (v Value) InRow(row numbers.Row) Value { return Null(row).withBytes(v) }

// slice returns the part of v between two offsets in it.
func (v Value) slice(from, to int) Value { return NewValue(v.Start()+from, v.Start()+to, v.row()) }

// withBytes returns other's bytes in v's row.
func (v Value) withBytes(other Value) Value { return other&^0xffff | v&0xffff }

func totalSize(values []Value) int {
	total := 0
	for _, v := range values {
		total += v.Size()
	}
	return total
}

// heapSize is the room for what outlives a batch: dictionary entries and the
// literals of templates.
const heapSize = 256 << 10

// Slack is how far Copy may read and write beyond a Value.
const Slack = 16

// An Arena holds the bytes of Values. It has the small integers, the heap, and then
// the current batch's bytes.
type Arena struct {
	Buf      []byte
	heapUsed int
}

// The parts of an Arena. The first byte is left out, so that only NULL starts at 0.
const (
	smallStart = 1
	heapStart  = smallStart + 4*smallCount
	batchStart = heapStart + heapSize
)

// beginBatch drops the last batch's bytes.
func (a *Arena) beginBatch() {
	if a.Buf == nil {
		a.Buf = append(make([]byte, smallStart, batchStart+64<<10), smallIntegers...)
	}
	a.Buf = a.Buf[:batchStart]
}

// Bytes returns a Value's bytes, which are valid until the Arena grows.
func (a *Arena) Bytes(v Value) []byte { return a.Buf[v.Start():v.end()] }

// Grow makes room for n more bytes, and for Slack after them.
func (a *Arena) Grow(n int) {
	// Growing by a quarter, as append does, would count the heap as well.
	const step = 32 << 10
	if size := len(a.Buf) + n + Slack; size > cap(a.Buf) {
		a.Buf = append(make([]byte, 0, size+step), a.Buf...)
	}
}

// extend adds n bytes for the caller to fill. It returns the Buf with its Slack, and
// where they start.
func (a *Arena) extend(n int) (buf []byte, at int) {
	a.Grow(n)
	at = len(a.Buf)
	a.Buf = a.Buf[:at+n]
	return a.Buf[:at+n+Slack], at
}

// Copy copies a Value from an Arena's Buf to dst[at:], and returns where it ends there.
// The caller has called Grow since the Arena last grew, and dst has Slack bytes to
// spare, which are spoiled. Moves of a fixed size need no call, and a loop without
// calls keeps its variables in registers.
func Copy(dst []byte, at int, buf []byte, v Value) int {
	from, end := v.Start(), at+v.Size()
	for {
		*(*[Slack]byte)(dst[at : at+Slack]) = [Slack]byte(buf[from : from+Slack])
		at += Slack
		from += Slack
		if at >= end {
			return end
		}
	}
}

func (a *Arena) heapRoom() int { return heapSize - a.heapUsed }

// keep copies a Value into the heap, which must have room.
func (a *Arena) keep(v Value) Value {
	start := heapStart + a.heapUsed
	a.heapUsed += copy(a.Buf[start:], a.Bytes(v))
	return NewValue(start, start+v.Size(), 0)
}

// equal reports whether two Values have the same bytes.
func (a *Arena) equal(v, other Value) bool {
	return v.Size() == other.Size() && string(a.Bytes(v)) == string(a.Bytes(other))
}

// load returns the 8 bytes at an offset, the first lowest.
func load(buf []byte, at int) uint64 { return binary.LittleEndian.Uint64(buf[at : at+8]) }

func store(buf []byte, at int, word uint64) { binary.LittleEndian.PutUint64(buf[at:at+8], word) }

// lowBytes has the mask for each count of bytes.
var lowBytes = [9]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

// firstWord returns up to 8 bytes from a Value's start.
func firstWord(buf []byte, v Value) uint64 { return load(buf, v.Start()) & lowBytes[min(v.Size(), 8)] }

// sameBytes reports whether a Value's bytes are also at an offset. Like Copy, it makes no call.
func sameBytes(buf []byte, at int, v Value) bool {
	for from, left := v.Start(), v.Size(); left > 0; left -= 8 {
		if (load(buf, at)^load(buf, from))&lowBytes[min(left, 8)] != 0 {
			return false
		}
		at += 8
		from += 8
	}
	return true
}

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
