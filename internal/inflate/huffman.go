package inflate

import (
	"bytes"
	"errors"
	"math/bits"
	"slices"
	"sync"
)

const (
	maxCodeLength = 15
	// invalid stands in a table where no code leads. No alphabet has this symbol.
	invalid = 511
)

// A table maps the next bits of input to a symbol, shifted left by four, and
// the length of its code.
type table []uint16

func (t table) lookUp(next uint64) (symbol, length int) {
	entry := t[next&uint64(len(t)-1)]
	return int(entry >> 4), int(entry & 15)
}

// build makes the canonical code for the given lengths. As in zlib, only a
// code of at most one symbol may leave bit patterns unused.
func (t *table) build(lengths []byte) error {
	longest := max(int(slices.Max(lengths)), 1)
	var next [maxCodeLength + 2]int // first how many codes are one bit shorter, then the next code
	for _, length := range lengths {
		next[length+1]++
	}
	next[1] = 0
	for length := 2; length <= longest+1; length++ {
		next[length] = (next[length-1] + next[length]) << 1
	}
	if used := next[longest+1] >> 1; used > 1<<longest || used < 1<<longest && longest > 1 {
		return errors.New("a block's code lengths do not make a code")
	}
	*t = slices.Grow((*t)[:0], 1<<longest)[:1<<longest]
	(*t)[0] = invalid<<4 | 1
	(*t)[1] = invalid<<4 | 1
	for symbol, length := range lengths {
		if length == 0 {
			continue
		}
		for i := int(bits.Reverse16(uint16(next[length])) >> (16 - length)); i < len(*t); i += 1 << length {
			(*t)[i] = uint16(symbol)<<4 | uint16(length)
		}
		next[length]++
	}
	return nil
}

type codes struct{ literals, distances table }

var fixedCodes = sync.OnceValue(func() *codes {
	var c codes
	run := func(length byte, n int) []byte { return bytes.Repeat([]byte{length}, n) }
	// Both codes are complete.
	_ = c.literals.build(slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8)))
	_ = c.distances.build(run(5, 32))
	return &c
})

// A tableHeader is the description of a block's codes, as far as it has come.
// Their lengths are themselves written in a code, the table code.
type tableHeader struct {
	literals, distances, tableSymbols int
	read                              int
	lengths                           [286 + 30]byte
	code                              table
}

func (s *Stream) readTableSizes() error {
	if !s.bits.has(14) {
		return ErrStarved
	}
	h := &s.header
	*h = tableHeader{code: h.code}
	h.literals = 257 + s.bits.take(5)
	h.distances = 1 + s.bits.take(5)
	h.tableSymbols = 4 + s.bits.take(4)
	if h.literals > 286 || h.distances > 30 {
		return errors.New("a block has too many codes")
	}
	s.state = inTableCode
	return nil
}

func (s *Stream) readTableCode() error {
	order := [...]byte{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	h := &s.header
	for ; h.read < h.tableSymbols; h.read++ {
		if !s.bits.has(3) {
			return ErrStarved
		}
		h.lengths[order[h.read]] = byte(s.bits.take(3))
	}
	s.state = inCodeLengths
	h.read = 0
	return h.code.build(h.lengths[:len(order)])
}

func (s *Stream) readCodeLengths() error {
	h := &s.header
	lengths := h.lengths[:h.literals+h.distances]
	for h.read < len(lengths) {
		length, times, err := s.readLengthRun()
		if err != nil {
			return err
		}
		if h.read+times > len(lengths) {
			return errors.New("a block has too many code lengths")
		}
		for range times {
			lengths[h.read] = length
			h.read++
		}
	}
	if lengths[256] == 0 {
		return errors.New("a block has no code for its end")
	}
	s.state = inSymbols
	return errors.Join(s.own.literals.build(lengths[:h.literals]), s.own.distances.build(lengths[h.literals:]))
}

func (s *Stream) readLengthRun() (length byte, times int, err error) {
	h := &s.header
	s.bits.has(14)
	symbol, used := h.code.lookUp(s.bits.buffer)
	least := 1
	extra := 0
	switch {
	case used > s.bits.count:
	case symbol < 16:
		length = byte(symbol)
	case symbol == 16 && h.read > 0:
		length = h.lengths[h.read-1]
		least = 3
		extra = 2
	case symbol == 17:
		least = 3
		extra = 3
	case symbol == 18:
		least = 11
		extra = 7
	default:
		return 0, 0, errBadSymbol
	}
	if used+extra > s.bits.count {
		return 0, 0, ErrStarved
	}
	s.bits.take(used)
	return length, least + s.bits.take(extra), nil
}
