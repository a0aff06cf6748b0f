package columns

import (
	"encoding/binary"

	"github.com/pgpress/pgpress/internal/pool"
)

// A reader expands one batch. It keeps its first error. After that, what its
// methods return or fill in means nothing, and must not be used as an index.
type reader struct {
	table
	arena                 *arena
	used                  int // bytes of the arena
	head, low, high, text []byte
	err                   error

	// Working memory.
	body            []byte
	values          []span
	entries         [maxEntries]span
	numbers, scales []int64
	sizes           []int
}

var readers pool.Pool[*reader]

func borrowReader() *reader {
	if r, ok := readers.Get(); ok {
		return r
	}
	return &reader{arena: new(arena)}
}

func (r *reader) reset(body []byte) {
	r.head, r.used, r.err = body, 0, nil
	head, low, high := r.count(maxBatch), r.count(maxBatch), r.count(maxBatch)
	r.text = r.head
	r.head = r.take(&r.text, head)
	r.low = r.take(&r.text, low)
	r.high = r.take(&r.text, high)
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) take(section *[]byte, n int) (p []byte) {
	if n > len(*section) {
		r.fail(errShort)
		return nil
	}
	p, *section = (*section)[:n], (*section)[n:]
	return p
}

func (r *reader) byte() byte {
	if p := r.take(&r.head, 1); p != nil {
		return p[0]
	}
	return 0
}

func (r *reader) uvarint() uint64 {
	n, size := binary.Uvarint(r.head)
	if size <= 0 {
		r.fail(corrupt("a batch has a cut or overlong varint"))
		return 0
	}
	r.head = r.head[size:]
	return n
}

func (r *reader) varint() int64 {
	n := r.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

func (r *reader) count(limit int) int {
	n := r.uvarint()
	if n > uint64(limit) {
		r.fail(corrupt("a batch has the count %d where the limit is %d", n, limit))
		return 0
	}
	return int(n)
}

func (r *reader) string() []byte { return r.take(&r.text, r.count(maxBatch)) }

// fits reports whether the values may grow to the given size.
func (r *reader) fits(size int) bool {
	if size > maxValues {
		r.fail(errTooLarge)
		return false
	}
	return true
}

// output sets aside room for output, and returns where it begins.
func (r *reader) output(size int) (start int, ok bool) {
	if size > maxBatch {
		r.fail(errTooLarge)
	}
	start = r.used
	r.used += size
	return start, r.err == nil
}
