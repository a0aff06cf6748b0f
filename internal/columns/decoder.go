package columns

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/pgpress/pgpress/compress"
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
func (d *Decoder) Decode(dst []byte, text *compress.Decoder, batch []byte) ([]byte, error) {
	out, err := d.decode(dst, text, batch)
	if err != nil {
		d.Reset()
		return dst, fmt.Errorf("columns: %w", err)
	}
	return out, nil
}

var errHeader = errors.New("a batch has a bad header")

func (d *Decoder) decode(dst []byte, text *compress.Decoder, batch []byte) ([]byte, error) {
	header, n := binary.Uvarint(batch)
	if n <= 0 {
		return dst, errHeader
	}
	batch = batch[n:]
	if header == plainBatch {
		err := decompress(text, batch, MaxBatch, func(p []byte) { dst = append(dst, p...) })
		return dst, err
	}
	header -= firstHeader
	flagsSize := header >> headerBits
	streamSize, n := binary.Uvarint(batch)
	if n <= 0 || streamSize > maxSections || flagsSize+streamSize > uint64(min(len(batch)-n, maxSections)) {
		return dst, errHeader
	}
	batch = batch[n:]
	b := d.borrow()
	b.r.Begin(batch[:flagsSize], batch[flagsSize:][:streamSize])
	rest, limit := batch[flagsSize+streamSize:], maxSections-int(flagsSize+streamSize)
	switch {
	case header&compressedText != 0:
		if err := decompress(text, rest, limit, b.r.AddText); err != nil {
			return dst, err
		}
	case len(rest) > limit:
		return dst, errTooMuchText
	default:
		b.r.AddText(rest)
	}
	return b.read(dst, header&restarts != 0)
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

var errTooMuchText = errors.New("a batch has too much text")

// decompress passes to add what some whole zstd blocks hold, which is at most limit bytes.
func decompress(stream *compress.Decoder, blocks []byte, limit int, add func([]byte)) error {
	for {
		plain, n, err := stream.Decode(blocks)
		switch {
		case errors.Is(err, io.EOF):
			return errors.New("the zstd frame ends inside a batch")
		case err != nil:
			return err
		case len(plain) > limit:
			return errTooMuchText
		case len(plain) == 0 && stream.InBlock():
			return errors.New("a batch ends inside a zstd block")
		case len(plain) == 0:
			return nil
		}
		add(plain)
		limit -= len(plain)
		blocks = blocks[n:]
	}
}
