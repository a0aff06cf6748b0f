package numbers

// storeBits is the size of the store that a result's columns share, and trialBits that
// of the planner's.
const storeBits, trialBits = 15, 12

// A store has the cells of any number of memories, each of which takes only as many as it
// has keys. So a join may have dozens of columns that follow from one key.
type store struct {
	numbers []int64
	checks  []uint16 // of the key that each cell is for, or 0
	shift   uint
	made    uint64 // memories since the reset
}

// reset forgets all memories.
func (s *store) reset() {
	if s.made > 0 {
		clear(s.checks)
	}
	s.made = 0
}

// newMemory returns a memory that has nothing. The first sets the store's size.
func (s *store) newMemory(bits uint) memory {
	if s.numbers == nil {
		s.numbers = make([]int64, 1<<bits)
		s.checks = make([]uint16, 1<<bits)
		s.shift = 64 - bits
	}
	s.made++
	return memory{store: s, offset: s.made}
}

// A memory maps keys to the numbers that last went with them. It loses a key when another
// takes the cell. Memories differ by an offset, so their cells for one key lie side by side.
type memory struct {
	*store
	offset uint64
}

// recall returns a key's number or absent, and the cell in which to put the next.
func (m memory) recall(key int64) (n int64, cell *int64) {
	hash := uint64(key) * 0x9e3779b97f4a7c15
	at := (hash>>(m.shift&63) + m.offset) & uint64(len(m.checks)-1)
	check := uint16(hash>>32) | 1
	cell = &m.numbers[at]
	n = *cell
	if m.checks[at] != check {
		n = absent
	}
	m.checks[at] = check
	return n, cell
}
