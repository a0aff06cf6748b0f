package records

import (
	"errors"
	"io"

	"github.com/pgpress/pgpress/compress"
)

// An LZ4 record is one whole frame, so it neither uses nor leaves a history.

func (e *Encoder) appendLZ4(dst, plain []byte) ([]byte, error) {
	e.lz4.Method.Algorithm = compress.LZ4
	dst, err := e.lz4.Append(dst, plain)
	return e.lz4.End(dst), err
}

func (d *Decoder) decodeLZ4(frame []byte) ([]byte, error) {
	d.lz4.Algorithm = compress.LZ4
	d.lz4.MaxWindow = MaxSegment
	defer d.lz4.Reset()
	for {
		plain, n, err := d.lz4.Decode(frame)
		frame = frame[n:]
		switch {
		case errors.Is(err, io.EOF) && len(frame) == 0:
			return d.out.B, nil
		case errors.Is(err, io.EOF), err == nil && len(plain) == 0:
			return nil, corrupt("a record is not exactly one LZ4 frame")
		case err != nil:
			return nil, err
		case len(d.out.B)+len(plain) > MaxSegment:
			return nil, errTooLarge
		}
		d.out.Append(plain)
	}
}
