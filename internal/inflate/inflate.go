// Package inflate decodes deflate (RFC 1951) from input that is pushed to it
// and may pause at any bit. The libraries' decoders pull their input instead,
// and cannot go on after it has run dry.
package inflate

import (
	"errors"
	"io"

	"github.com/pgpress/pgpress/internal/pool"
)

// ErrStarved means that all input has been consumed and more is needed.
var ErrStarved = errors.New("more input needed")

const (
	windowSize = 32 << 10
	bufferSize = 128 << 10
	maxMatch   = 258
)

type state int

const (
	atBlock state = iota
	atStoredSize
	inStored
	atTableSizes
	inTableCode
	inCodeLengths
	inSymbols
	atEnd
)

// A Stream is one deflate stream. The zero Stream stands at its start.
type Stream struct {
	bits      bitReader
	state     state
	lastBlock bool
	stored    int // bytes left of a stored block
	header    tableHeader
	own       codes
	codes     *codes      // of the current block
	out       pool.Buffer // history, then the latest output
}

// Reset starts a new stream, and gives back the memory that was borrowed.
func (s *Stream) Reset() {
	s.bits = bitReader{}
	s.state = atBlock
	s.lastBlock = false
	s.out.Release()
}

// BetweenBlocks reports whether the input so far ends with a block.
func (s *Stream) BetweenBlocks() bool { return s.state == atBlock && s.bits.count == 0 }

// Next consumes n bytes of src and decodes up to the end of a block. The output,
// which may be empty, is valid until the next call. After the last block the
// error is io.EOF.
func (s *Stream) Next(src []byte) (plain []byte, n int, err error) {
	if cap(s.out.B)-len(s.out.B) < windowSize {
		s.out.B = append(s.out.B[:0], s.out.B[max(len(s.out.B)-windowSize, 0):]...)
		s.out.Grow(bufferSize - len(s.out.B))
	}
	start := len(s.out.B)
	s.bits.src = src
	err = s.step()
	for err == nil && s.state != atBlock && len(s.out.B) == start {
		err = s.step()
	}
	n = len(src) - len(s.bits.src)
	s.bits.src = nil
	plain = s.out.B[start:]
	if len(plain) > 0 && errors.Is(err, ErrStarved) {
		err = nil
	}
	if err != nil {
		return nil, n, err
	}
	return plain, n, nil
}

// Trailer reads the eight bytes that follow the stream, of which Next may have
// consumed some, as a little-endian number. If ok is false it needs more input.
func (s *Stream) Trailer(src []byte) (trailer uint64, n int, ok bool) {
	s.bits.src = src
	s.bits.align()
	ok = s.bits.has(64)
	n = len(src) - len(s.bits.src)
	s.bits.src = nil
	return s.bits.buffer, n, ok
}

func (s *Stream) step() error {
	switch s.state {
	case atBlock:
		return s.readBlockHeader()
	case atStoredSize:
		return s.readStoredSize()
	case inStored:
		return s.copyStored()
	case atTableSizes:
		return s.readTableSizes()
	case inTableCode:
		return s.readTableCode()
	case inCodeLengths:
		return s.readCodeLengths()
	case inSymbols:
		return s.decodeSymbols()
	}
	return io.EOF
}

func (s *Stream) readBlockHeader() error {
	if !s.bits.has(3) {
		return ErrStarved
	}
	s.lastBlock = s.bits.take(1) == 1
	switch s.bits.take(2) {
	case 0:
		s.bits.align()
		s.state = atStoredSize
	case 1:
		s.state = inSymbols
		s.codes = fixedCodes()
	case 2:
		s.state = atTableSizes
		s.codes = &s.own
	default:
		return errors.New("a block has the reserved type")
	}
	return nil
}

func (s *Stream) endBlock() {
	s.state = atBlock
	if s.lastBlock {
		s.state = atEnd
	}
}

func (s *Stream) readStoredSize() error {
	if !s.bits.has(32) {
		return ErrStarved
	}
	s.state = inStored
	s.stored = s.bits.take(16)
	complement := s.bits.take(16)
	if complement != s.stored^0xffff {
		return errors.New("a stored block's two sizes differ")
	}
	return nil
}

func (s *Stream) copyStored() error {
	before := len(s.out.B)
	s.out.B = s.bits.appendBytes(s.out.B, min(s.stored, cap(s.out.B)-before))
	s.stored -= len(s.out.B) - before
	if s.stored > 0 {
		return ErrStarved // or out is full, and then there is output to return
	}
	s.endBlock()
	return nil
}

var errBadSymbol = errors.New("a block holds an invalid code")

func (s *Stream) decodeSymbols() error {
	const endOfBlock = 256
	for len(s.out.B)+maxMatch <= cap(s.out.B) {
		// Nothing is consumed until a whole literal or match has come.
		s.bits.has(48)
		symbol, used := s.codes.literals.lookUp(s.bits.buffer)
		switch {
		case used > s.bits.count:
			return ErrStarved
		case symbol > endOfBlock:
			if err := s.copyMatch(symbol-endOfBlock-1, used); err != nil {
				return err
			}
		case symbol == endOfBlock:
			s.bits.take(used)
			s.endBlock()
			return nil
		default:
			s.bits.take(used)
			s.out.B = append(s.out.B, byte(symbol))
		}
	}
	return nil
}

func (s *Stream) copyMatch(lengthCode, used int) error {
	if lengthCode > 28 {
		return errBadSymbol
	}
	length := maxMatch
	extra := 0
	if lengthCode < 28 {
		length, extra = expand(lengthCode, 2, s.bits.buffer>>used)
		length += 3
	}
	used += extra
	distanceCode, size := s.codes.distances.lookUp(s.bits.buffer >> used)
	used += size
	if used > s.bits.count {
		return ErrStarved
	}
	if distanceCode > 29 {
		return errBadSymbol
	}
	distance, extra := expand(distanceCode, 1, s.bits.buffer>>used)
	used += extra
	if used > s.bits.count {
		return ErrStarved
	}
	s.bits.take(used)
	from := len(s.out.B) - distance - 1
	if from < 0 {
		return errors.New("a match reaches before the start of the frame")
	}
	for end := len(s.out.B) + length; len(s.out.B) < end; {
		s.out.B = append(s.out.B, s.out.B[from:min(len(s.out.B), from+end-len(s.out.B))]...)
	}
	return nil
}

// expand turns a length or distance code and the bits after it into a number
// that counts from zero. The codes are like floating point: a few bits of
// mantissa, and an exponent that says how many extra bits follow.
func expand(code, mantissaBits int, following uint64) (value, extra int) {
	extra = code>>mantissaBits - 1
	if extra <= 0 {
		return code, 0
	}
	mantissa := 1<<mantissaBits | code&(1<<mantissaBits-1)
	return mantissa<<extra | int(following&(1<<extra-1)), extra
}
