package rows

import (
	"fmt"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/repeats"
)

// A Decoder reads the batches of an Encoder, in order. The zero Decoder is ready.
// It borrows its memory on first use, until Release.
type Decoder struct {
	reader *batchReader
	texts  texts
}

var batchReaders pool.Pool[*batchReader]

// Release forgets all earlier values, and gives back the Decoder's memory.
func (d *Decoder) Release() {
	if d.reader != nil {
		d.reader.r.Reset()
		d.reader.path.restart()
		batchReaders.Put(d.reader)
		d.reader = nil
	}
}

// Forget forgets the SQL text too.
func (d *Decoder) Forget() {
	d.Release()
	d.texts = texts{}
}

// Decode appends the plain bytes of a batch, at most MaxBatch, to dst. After an error it
// has appended nothing, and has called Release.
func (d *Decoder) Decode(dst, batch []byte) ([]byte, error) {
	if d.reader == nil {
		d.reader = borrow(&batchReaders)
	}
	out, err := d.reader.read(dst, batch, &d.texts)
	if err != nil {
		d.Release()
		return dst, fmt.Errorf("columns: %w", err)
	}
	return out, nil
}

// A batchReader puts the parts of a batch together.
type batchReader struct {
	r columns.Reader
	shared
	limit    int // of the output's length
	envelope envelope
	values   []byte // of a path's tables
}

func (b *batchReader) read(dst, batch []byte, known *texts) ([]byte, error) {
	r := &b.r
	restarted, err := r.Open(batch)
	if err != nil {
		return dst, err
	}
	if restarted {
		b.restart()
	}
	b.limit = len(dst) + MaxBatch
	b.envelope.sizes = b.envelope.sizes[:0]
	for p := b.readPart(noPart); p != noPart && r.Err() == nil; p = b.readPart(p) {
		before := len(dst)
		switch p {
		case gridPart:
			dst = b.appendGrid(dst)
		case pathPart:
			dst = b.appendPath(dst, known)
		case loosePart:
			dst = b.appendFixed(dst)
		case opaquePart:
			var cell [1]columns.Cell
			b.opaque.Decode(r, cell[:], 1, 0)
			dst = append(dst, r.Arena()[cell[0].Start():][:cell[0].Size()]...)
		default:
			dst = b.openEnvelope(dst)
		}
		if b.hasRoom(dst, 0) && len(dst) == before {
			r.Fail("a part of a batch is empty")
		}
	}
	if r.Err() == nil && !b.envelope.insertHeaders(dst) {
		r.Fail("the sizes in an envelope do not match its contents")
	}
	return dst, r.Close()
}

func (b *batchReader) readPart(last part) (p part) {
	for p < noPart && !b.r.Flag(&b.flags.isPart[last][p]) {
		p++
	}
	return p
}

// hasRoom reports whether the output may grow by n bytes, and there has been no error.
func (b *batchReader) hasRoom(dst []byte, n int) bool {
	if len(dst)+n > b.limit {
		b.r.Fail("a batch stands for more than %d bytes", MaxBatch)
	}
	return b.r.Err() == nil
}

func (b *batchReader) appendFixed(dst []byte) []byte {
	var plain pool.Buffer
	defer plain.Release()
	plain.Grow(4 << 10) // A smaller Buffer would allocate.
	if err := repeats.ReadFixed(&plain, b.r.Loose(2*MaxBatch), b.limit-len(dst)); err != nil {
		b.r.Fail("%w", err)
	}
	return append(dst, plain.B...)
}
