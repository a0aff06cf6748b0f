// Package columns turns batches of rows into columns and back. It knows no
// connection. docs/columns.md specifies the format.
package columns

import (
	"errors"
	"fmt"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/wire"
)

const (
	// MaxBatch is the most plain bytes that a batch stands for.
	MaxBatch = 256 << 10
	// Window is the zstd window that text uses.
	Window = 512 << 10
)

// An Encoder writes batches. The zero Encoder is ready.
type Encoder struct{}

// Append appends one batch that decodes to exactly rows.Bytes.
func (e *Encoder) Append(dst []byte, text *compress.Encoder, rows wire.Segment) ([]byte, error) {
	return text.Append(dst, rows.Bytes)
}

// Describe tells the Encoder of a RowDescription or CopyOutResponse.
func (e *Encoder) Describe(_ byte, _ []byte) {}

// BatchSize is how many plain bytes the next batch should hold.
func (e *Encoder) BatchSize() int { return 64 << 10 }

// Reset forgets all earlier batches.
func (e *Encoder) Reset() {}

// A Decoder reads batches. The zero Decoder is ready.
type Decoder struct{}

// Decode appends the plain bytes of a batch to dst.
func (d *Decoder) Decode(dst []byte, text *compress.Decoder, batch []byte) ([]byte, error) {
	limit := len(dst) + MaxBatch
	for {
		plain, n, err := text.Decode(batch)
		if err != nil {
			return dst, fmt.Errorf("columns: %w", err)
		}
		if len(plain) == 0 {
			return dst, nil
		}
		if len(dst)+len(plain) > limit {
			return dst, errors.New("columns: the batch is too large")
		}
		dst = append(dst, plain...)
		batch = batch[n:]
	}
}

// Reset forgets all earlier batches.
func (d *Decoder) Reset() {}
