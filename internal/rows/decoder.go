package rows

import (
	"fmt"

	"github.com/pgpress/pgpress/internal/codec"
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

// Decode appends the plain bytes of a batch, at most MaxBatch, to dst. It reads
// the batch's text through the given zstd stream. After an error it has appended
// nothing, and has been Reset.
func (d *Decoder) Decode(dst []byte, text *codec.Decoder, batch []byte) ([]byte, error) {
	out, err := d.decode(dst, text, batch)
	if err != nil {
		d.Reset()
		return dst, fmt.Errorf("columns: %w", err)
	}
	return out, nil
}

func (d *Decoder) decode(dst []byte, text *codec.Decoder, batch []byte) ([]byte, error) {
	if len(batch) > 0 && batch[0] == plainBatch {
		err := columns.Decompress(text, batch[1:], MaxBatch, func(p []byte) { dst = append(dst, p...) })
		return dst, err
	}
	b := d.borrow()
	restarted, err := b.r.Open(batch, text)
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
