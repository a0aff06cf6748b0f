package coding

import (
	"encoding/binary"
	"slices"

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

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.start() == 0 }

// Size returns the count of bytes.
func (v Value) Size() int { return int(v >> 16 & (1<<24 - 1)) }

func (v Value) start() int       { return int(v >> 40) }
func (v Value) end() int         { return v.start() + v.Size() }
func (v Value) row() numbers.Row { return numbers.Row(v) }

// InRow returns v's bytes in another row.
func (v Value) InRow(row numbers.Row) Value { return Null(row).withBytes(v) }

// slice returns the part of v between two offsets in it.
func (v Value) slice(from, to int) Value { return NewValue(v.start()+from, v.start()+to, v.row()) }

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
const heapSize = 320 << 10

// Slack is how far Arena.Copy may read and write beyond a Value.
const Slack = 16

// An Arena holds the bytes of Values. It begins with the heap, and goes on with
// the current batch's bytes.
type Arena struct {
	Buf      []byte
	heapUsed int
}

// heapStart keeps the heap's Values apart from NULL.
const heapStart = 1

// beginBatch drops all but the heap.
func (a *Arena) beginBatch() {
	if a.Buf == nil {
		a.Buf = make([]byte, 0, heapStart+heapSize+64<<10)
	}
	a.Buf = a.Buf[:heapStart+heapSize]
}

// Bytes returns a Value's bytes, which are valid until the Arena grows.
func (a *Arena) Bytes(v Value) []byte { return a.Buf[v.start():v.end()] }

// Grow makes room for n more bytes, and for Slack after them.
func (a *Arena) Grow(n int) { a.Buf = slices.Grow(a.Buf, n+Slack) }

// extend adds n bytes for the caller to fill, and returns where they start.
func (a *Arena) extend(n int) int {
	a.Grow(n)
	a.Buf = a.Buf[:len(a.Buf)+n]
	return len(a.Buf) - n
}

// Copy copies a Value to dst[at:], and returns where it ends there. The caller
// has called Grow since the Arena last grew. Up to Slack bytes after the copy are
// spoiled, since a move of fixed size is much the fastest for a short Value.
func (a *Arena) Copy(dst []byte, at int, v Value) int {
	start, size := v.start(), v.Size()
	if size <= Slack && at+Slack <= len(dst) {
		*(*[Slack]byte)(dst[at:]) = [Slack]byte(a.Buf[start : start+Slack])
	} else {
		copy(dst[at:], a.Buf[start:start+size])
	}
	return at + size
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
	size := v.Size()
	if size != other.Size() {
		return false
	}
	if size > 8 {
		return string(a.Bytes(v)) == string(a.Bytes(other))
	}
	return (a.load(v)^a.load(other))<<(64-8*size) == 0
}

// load returns the 8 bytes from a Value's start, the first lowest.
func (a *Arena) load(v Value) uint64 {
	return binary.LittleEndian.Uint64(a.Buf[v.start() : v.start()+8])
}
