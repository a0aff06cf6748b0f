package numbers

import "encoding/binary"

// A bank is small enough for a processor's first cache.
const bankBits, maxBanks = 12, 8

// A bank has the cells of any number of memories, each of which takes only as many as it
// has keys. So a join may have dozens of columns that follow from one key.
type bank struct {
	cells [1 << bankBits]cell
	made  uint64 // memories since the reset
}

// A cell has a number, and the check of its key or else 0. As bytes it needs no padding.
type cell [10]byte

func (c *cell) set(n int64) { binary.LittleEndian.PutUint64(c[:], uint64(n)) }

// reset forgets all memories.
func (b *bank) reset() {
	if b.made > 0 {
		*b = bank{}
	}
}

// newMemory returns a memory that has nothing.
func (b *bank) newMemory() memory {
	b.made++
	return memory{bank: b, offset: b.made}
}

// banks hands out its banks in turn, and round again. It keeps them for use after a restart.
type banks struct {
	all   [maxBanks]*bank
	users int // since the restart
}

func (s *banks) next() *bank {
	i := s.users % maxBanks
	switch {
	case s.all[i] == nil:
		s.all[i] = new(bank)
	case s.users < maxBanks:
		s.all[i].reset()
	}
	s.users++
	return s.all[i]
}

// A memory maps keys to the numbers that last went with them. It loses a key when another
// takes the cell. A bank's memories differ by an offset, so one key's cells lie side by side.
type memory struct {
	bank   *bank
	offset uint64
}

// recall returns a key's number or else the fallback, and the cell in which to put the next.
func (m memory) recall(key, fallback int64) (int64, *cell) {
	hash := uint64(key) * 0x9e3779b97f4a7c15
	c := &m.bank.cells[(hash>>(64-bankBits)+m.offset)%(1<<bankBits)]
	n, check := int64(binary.LittleEndian.Uint64(c[:])), uint16(hash>>32)|1
	if binary.LittleEndian.Uint16(c[8:]) != check {
		n = fallback
	}
	binary.LittleEndian.PutUint16(c[8:], check)
	return n, c
}
