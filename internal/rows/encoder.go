package rows

import (
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// An Encoder writes batches, each of which builds on those since the last Reset.
// The zero Encoder is ready. It borrows its memory on first use, until Reset.
type Encoder struct {
	writer *batchWriter
	// description is the hash of the last RowDescription, or 0.
	description uint64
	// inResult says that the next batch has the columns of the last.
	inResult bool
}

var (
	batchWriters    pool.Pool[*batchWriter]
	descriptionSeed = maphash.MakeSeed()
)

// Describe tells the Encoder of a RowDescription or a CopyOutResponse, and so that a
// new result starts. Calling it is optional, since the Encoder goes by the values.
func (e *Encoder) Describe(typ byte, body []byte) {
	var description uint64
	if typ == wire.RowDescription {
		description = maphash.Bytes(descriptionSeed, body)
	}
	// The next page of the same query can use all that was learned.
	if description == 0 || description != e.description {
		e.inResult = false
	}
	e.description = description
}

// BatchSize is how many plain bytes the caller should collect for the next batch,
// if it can. The first is smaller, so that the first row arrives soon.
func (e *Encoder) BatchSize() int {
	if !e.inResult {
		return FullBatch / 2
	}
	return FullBatch
}

// Reset forgets all earlier batches, so that the bytes of later ones do not depend on
// them, and gives back the Encoder's memory.
func (e *Encoder) Reset() {
	if e.writer != nil {
		e.writer.forget()
		batchWriters.Put(e.writer)
	}
	*e = Encoder{}
}

// Append appends one batch that decodes to exactly rows.Bytes, which are at most
// MaxBatch and may be anything. The batch is less than 64 KiB larger.
func (e *Encoder) Append(dst []byte, effort columns.Effort, rows wire.Segment) ([]byte, error) {
	if len(rows.Bytes) > MaxBatch {
		return dst, fmt.Errorf("columns: %d bytes are too many for a batch", len(rows.Bytes))
	}
	b := e.borrow()
	if !e.inResult {
		b.forget()
		e.inResult = true
	}
	if b.write(rows, effort) {
		batch, err := b.w.Finish(dst)
		if !errors.Is(err, columns.ErrTooLarge) {
			return batch, err
		}
		b.forget()
	}
	return columns.AppendValue(append(dst, plainBatch), rows.Bytes, effort), nil
}

func (e *Encoder) borrow() *batchWriter {
	if e.writer == nil {
		e.writer, _ = batchWriters.Get()
	}
	if e.writer == nil {
		e.writer = new(batchWriter)
	}
	return e.writer
}
