package numbers

import "encoding/binary"

// storeBits is the size of the store that a result's columns share, and trialBits that
// of the planner's.
const storeBits, trialBits = 15, 12

// A store has the cells of any number of memories, each of which takes only as many as it
// has keys. So a join may have dozens of columns that follow from one key.
type store struct {
	cells []cell
	made  uint64 // memories since the reset
}

// A cell has a number, and the check of its key or else 0. As bytes it needs no padding.
type cell [10]byte

func (c *cell) set(n int64) { binary.LittleEndian.PutUint64(c[:], uint64(n)) }

// reset forgets all memories.
func (s *store) reset() {
	if s.made > 0 {
		clear(s.cells)
	}
	s.made = 0
}

// newMemory returns a memory that has nothing. bits is the same for all of a store's.
func (s *store) newMemory(bits uint) memory {
	if s.cells == nil {
		s.cells = make([]cell, 1<<bits)
	}
	s.made++
	return memory{cells: s.cells, shift: 64 - bits, offset: s.made}
}

// A memory maps keys to the numbers that last went with them. It loses a key when another
// takes the cell. Memories differ by an offset, so their cells for one key lie side by side.
type memory struct {
	cells  []cell
	shift  uint
	offset uint64
}

// recall returns a key's number or absent, and the cell in which to put the next.
func (m memory) recall(key int64) (int64, *cell) {
	hash := uint64(key) * 0x9e3779b97f4a7c15
	c := &m.cells[(hash>>(m.shift&63)+m.offset)&uint64(len(m.cells)-1)]
	n, check := int64(binary.LittleEndian.Uint64(c[:])), uint16(hash>>32)|1
	if binary.LittleEndian.Uint16(c[8:]) != check {
		n = absent
	}
	binary.LittleEndian.PutUint16(c[8:], check)
	return n, c
}
