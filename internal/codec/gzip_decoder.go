package codec

import (
	"errors"
	"fmt"
	"io"

	"github.com/pgpress/pgpress/internal/inflate"
)

// A gzipDecoder reads the header and the trailer around a deflate stream.
type gzipDecoder struct {
	stream inflate.Stream
	begun  bool
	sums   gzipSums
}

func (d *gzipDecoder) begin(int) {
	d.begun = false
	d.sums = gzipSums{}
}

func (d *gzipDecoder) betweenBlocks() bool { return d.begun && d.stream.BetweenBlocks() }

func (d *gzipDecoder) release() { d.stream.Reset() }

func (d *gzipDecoder) step(in *input, _ []byte) ([]byte, error) {
	if !d.begun {
		return nil, d.readHeader(in)
	}
	plain, n, err := d.stream.Next(in.fresh)
	in.upTo(n)
	d.sums.add(plain)
	switch {
	case errors.Is(err, inflate.ErrStarved):
		return nil, errStarved
	case errors.Is(err, io.EOF):
		return nil, d.readTrailer(in)
	}
	return plain, err
}

func (d *gzipDecoder) readHeader(in *input) error {
	header, err := in.take(len(gzipHeader))
	switch {
	case err != nil:
		return err
	case string(header[:3]) != gzipHeader[:3]:
		return fmt.Errorf("a frame begins with the wrong magic number %x", header[:3])
	case header[3] > 1: // The lowest flag only says that the content is text.
		return errors.New("the frame's header has optional fields")
	}
	d.begun = true
	return nil
}

func (d *gzipDecoder) readTrailer(in *input) error {
	trailer, n, ok := d.stream.Trailer(in.fresh)
	in.upTo(n)
	if !ok {
		return errStarved
	}
	if (gzipSums{uint32(trailer), uint32(trailer >> 32)}) != d.sums {
		return errors.New("the frame's checksum or size is wrong")
	}
	return io.EOF
}
