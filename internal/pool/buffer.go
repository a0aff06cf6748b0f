package pool

import "math/bits"

const (
	// A Buffer keeps up to this much between uses, so that short messages need no pool.
	ownSize = 1 << 10
	// Borrowed sizes are powers of two plus slack, because a payload is usually
	// a power of two and needs room for headers.
	slack = 1 << 10
	// A class is the exponent of such a power.
	minClass = 13
	maxClass = 19
)

var buffers [maxClass + 1]Pool[[]byte]

// A Buffer is a byte slice that borrows its storage while it is large. The
// zero Buffer is empty. Borrowed storage holds other connections' bytes, so
// never read beyond what was written.
type Buffer struct {
	B   []byte
	own []byte
}

// Append adds p.
func (b *Buffer) Append(p []byte) {
	b.Grow(len(p))
	b.B = append(b.B, p...)
}

// Grow makes room for n more bytes.
func (b *Buffer) Grow(n int) {
	if n > cap(b.B)-len(b.B) {
		b.move(len(b.B) + n)
	}
}

func (b *Buffer) move(size int) {
	if size <= ownSize {
		b.own = make([]byte, 0, min(2*size, ownSize))
		b.B = append(b.own, b.B...)
		return
	}
	larger := append(borrow(size), b.B...)
	b.Release()
	b.B = larger
}

// Release empties the Buffer and gives back what it borrowed.
func (b *Buffer) Release() {
	if class := classOf(cap(b.B)); class <= maxClass && cap(b.B) == sizeOf(class) {
		buffers[class].Put(b.B[:0])
	}
	b.B = b.own
}

func borrow(size int) []byte {
	class := classOf(size)
	if class > maxClass {
		return make([]byte, 0, size)
	}
	if p, ok := buffers[class].Get(); ok {
		return p
	}
	return make([]byte, 0, sizeOf(class))
}

func classOf(size int) int { return bits.Len(uint(max(size-slack, 1<<minClass) - 1)) }

func sizeOf(class int) int { return 1<<class + slack }
