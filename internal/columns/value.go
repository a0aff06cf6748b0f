package columns

import (
	"errors"
	"fmt"

	"github.com/pgpress/pgpress/internal/pool"
)

// A packed value is this byte and the value as it is, or else a batch that restarts and
// has a Table of one cell.
const storedValue = 0

// A valueCoder is what one call of AppendValue or ReadValue borrows.
type valueCoder[T any] struct {
	coder T
	table Table
}

var (
	valueWriters pool.Pool[*valueCoder[Writer]]
	valueReaders pool.Pool[*valueCoder[Reader]]
)

// AppendValue appends one value of at most MaxBatch bytes, packed by itself, so that its
// size depends on nothing else. That is at most one byte more than the value. The caller
// records where it ends. It takes some microseconds, which a value of under about 100
// bytes seldom repays. It is safe for concurrent use.
func AppendValue(dst, value []byte, effort Effort) []byte {
	v, ok := valueWriters.Get()
	if !ok {
		v = new(valueCoder[Writer])
	}
	defer valueWriters.Put(v)
	w := &v.coder
	defer w.Reset()

	w.Begin(len(value), effort)
	w.Restart(MaxBatch, 1)
	v.table.Encode(w, []Cell{w.Add(value)}, 1, 0)
	packed, err := w.Finish(dst)
	if err != nil || len(packed)-len(dst) > len(value) {
		return append(append(dst, storedValue), value...)
	}
	return packed
}

// ReadValue appends the value that one call of AppendValue packed, and refuses one of more
// than limit bytes. After an error it has appended nothing. It is safe for concurrent use.
func ReadValue(dst, packed []byte, limit int) ([]byte, error) {
	limit = min(limit, MaxBatch)
	tooLarge := func() error { return fmt.Errorf("a packed value has more than %d bytes", limit) }
	if len(packed) > 0 && packed[0] == storedValue {
		if len(packed)-1 > limit {
			return dst, tooLarge()
		}
		return append(dst, packed[1:]...), nil
	}
	v, ok := valueReaders.Get()
	if !ok {
		v = new(valueCoder[Reader])
	}
	defer valueReaders.Put(v)
	r := &v.coder
	defer r.Reset()

	if _, err := r.Open(packed); err != nil {
		return dst, err
	}
	var cell [1]Cell
	size, nulls := v.table.Decode(r, cell[:], 1, 0)
	switch err := r.Close(); {
	case err != nil:
		return dst, err
	case nulls > 0:
		return dst, errors.New("a packed value is NULL")
	case size > limit:
		return dst, tooLarge()
	}
	return append(dst, r.Arena()[cell[0].Start():][:size]...), nil
}
