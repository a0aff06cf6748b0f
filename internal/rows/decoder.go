package rows

import (
	"fmt"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/pool"
)

// A Decoder reads the batches of an Encoder, in order. The zero Decoder is ready.
// It borrows its memory on first use, until Reset.
type Decoder struct {
	reader *batchReader
}

var batchReaders pool.Pool[*batchReader]

// Reset forgets all earlier batches, and gives back the Decoder's memory.
func (d *Decoder) Reset() {
	if d.reader != nil {
		d.reader.forget()
		batchReaders.Put(d.reader)
		d.reader = nil
	}
}

// Decode appends the plain bytes of a batch, at most MaxBatch, to dst.
// After an error it has appended
// nothing, and has been Reset.
func (d *Decoder) Decode(dst []byte, batch []byte) ([]byte, error) {
	out, err := d.decode(dst, batch)
	if err != nil {
		d.Reset()
		return dst, fmt.Errorf("columns: %w", err)
	}
	return out, nil
}

func (d *Decoder) decode(dst []byte, batch []byte) ([]byte, error) {
	if len(batch) > 0 && batch[0] == plainBatch {
		return columns.ReadValue(dst, batch[1:], MaxBatch)
	}
	b := d.borrow()
	restarted, err := b.r.Open(batch)
	if err != nil {
		return dst, err
	}
	if restarted {
		b.restart()
	}
	return b.read(dst)
}

func (d *Decoder) borrow() *batchReader {
	if d.reader == nil {
		d.reader, _ = batchReaders.Get()
	}
	if d.reader == nil {
		d.reader = new(batchReader)
	}
	return d.reader
}
