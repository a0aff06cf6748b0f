package columns

import (
	"encoding/binary"

	"github.com/pgpress/pgpress/internal/pool"
)

// maxValues bounds the values of a batch. Affixes make each value twice.
const maxValues = 2 * maxBatch

// A reader expands one batch. It keeps its first error. After that, what its
// methods return or fill in means nothing, and must not be used as an index.
type reader struct {
	table
	used                  int // bytes of the table's data
	head, low, high, text []byte
	err                   error

	// Working memory.
	body, out, joined []byte
	values            []span
	entries           [maxEntries]span
	numbers, scales   []int64
	sizes             []int
}

var readers pool.Pool[*reader]

func borrowReader() *reader {
	if r, ok := readers.Get(); ok {
		return r
	}
	return &reader{table: table{data: make([]byte, maxValues+slack)}}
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

// fits reports whether the table's data may grow to the given size.
func (r *reader) fits(size int) bool {
	if size > maxValues {
		r.fail(errTooLarge)
	}
	return r.err == nil
}

// output returns a buffer for size bytes and the slack, or nil after an error.
func (r *reader) output(buffer *[]byte, size int) []byte {
	if size > maxBatch {
		r.fail(errTooLarge)
	}
	if r.err != nil {
		return nil
	}
	*buffer = resize(*buffer, size+slack)
	return *buffer
}
