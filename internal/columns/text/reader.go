package text

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"
)

// A Reader reads the text of one batch after another, into a buffer of its user's.
// A section is decompressed when its Column first asks for text, since only then is
// its history known.
type Reader struct {
	// Remainder is the unread text that is in no section.
	Remainder Span

	histories
	rest     []byte // the remainder, as it is in the batch
	sections []section
	opened   int    // of the sections
	distance uint64 // in Columns that have asked for text, from the last opened section
	batch    uint64
}

// A Span is the unread part of some text in the buffer. Whoever reads advances At.
type Span struct{ At, End int }

type section struct {
	Span
	distance uint64
	method   method
	packed   []byte
}

// Begin starts on the text of a batch, and returns its size. The buffer will have it from start.
func (r *Reader) Begin(text []byte, start int) (size int, err error) {
	r.sections = r.sections[:0]
	r.opened, r.distance = 0, 0
	r.batch++
	r.beginBatch()
	cutShort := false
	uvarint := func() uint64 {
		u, n := binary.Uvarint(text)
		cutShort = cutShort || n <= 0
		text = text[max(n, 0):]
		return u
	}
	for hasText := len(text) > 0; hasText; {
		s := section{distance: uvarint()}
		if s.distance == 0 {
			break
		}
		header := uvarint()
		plainSize, packedSize := header>>methodBits, header>>methodBits
		if s.method = method(header % (1 << methodBits)); s.method != stored {
			packedSize = uvarint()
		}
		if cutShort = cutShort || packedSize > uint64(len(text)); cutShort {
			break
		}
		if plainSize == 0 || plainSize > uint64(MaxText-size) {
			return 0, fmt.Errorf("a section has %d bytes, which is none or too much text", plainSize)
		}
		s.Span = Span{start + size, start + size + int(plainSize)}
		s.packed, text = text[:packedSize], text[packedSize:]
		r.sections = append(r.sections, s)
		size += int(plainSize)
	}
	switch {
	case cutShort:
		return 0, errors.New("the text is cut short")
	case size+len(text) > MaxText:
		return 0, errors.New("a batch has too much text")
	}
	r.rest = text
	r.Remainder = Span{start + size, start + size + len(text)}
	return size + len(text), nil
}

// Attach puts the remainder in the buffer, once that has the room that Begin asked for.
func (r *Reader) Attach(buf []byte) { copy(buf[r.Remainder.At:], r.rest) }

// Unread returns a Column's unread text, even with an error. Call it only if there
// should be some.
func (r *Reader) Unread(c *Column, buf []byte) (*Span, error) {
	if c.batch == r.batch {
		return c.unread, nil
	}
	c.batch, c.unread = r.batch, &r.Remainder
	r.distance++
	if r.opened == len(r.sections) || r.distance < r.sections[r.opened].distance {
		return c.unread, nil
	}
	s := &r.sections[r.opened]
	r.opened++
	r.distance = 0
	plain := buf[s.At:s.End:s.End]
	var err error
	switch s.method {
	case stored:
		copy(plain, s.packed)
	case zstdAlone:
		err = readZstd(plain, s.packed, nil)
	case zstdWithHistory:
		err = readZstd(plain, s.packed, c.history())
	case snappy:
		err = readSnappy(plain, s.packed)
	}
	if err != nil {
		return c.unread, fmt.Errorf("a section of text is damaged: %w", err)
	}
	if s.method != snappy {
		r.remember(c, plain)
	}
	c.unread = &s.Span
	return c.unread, nil
}

var errOtherSize = errors.New("it does not have the size that it states")

func readSnappy(plain, packed []byte) error {
	if size, err := s2.DecodedLen(packed); err != nil || size != len(plain) {
		return errOtherSize
	}
	_, err := s2.Decode(plain, packed)
	return err
}

// End lets go of the batch, and returns how many bytes of its text were not read.
func (r *Reader) End() (unread int) {
	for _, s := range r.sections {
		unread += s.End - s.At
	}
	clear(r.sections)
	r.rest = nil
	return unread + r.Remainder.End - r.Remainder.At
}
