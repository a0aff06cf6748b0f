package numbers

import "encoding/binary"

// A rule is a way to guess a number.
type rule uint8

const (
	delta     rule = iota // the number before
	absolute              // zero, or for ids a new entry
	successor             // what came after the number before, the last time
	keyed                 // what went with the source's number, the last time
	offset                // the source's number
	parallel              // the number before, moved as the source has moved
	ruleCount
)

func (r rule) needsSource() bool { return r >= keyed }
func (r rule) needsMemory() bool { return r == successor || r == keyed }

// A predictor follows a rule through a column. Where its memory has nothing, the
// guess is the number before.
type predictor struct {
	rule       rule
	cells      []int64 // the source's
	memory     memory
	last       int64
	lastSource int64
}

// subtract sets each residual to its number less the guess.
func (p *predictor) subtract(residuals, numbers []int64, rows []Row) {
	residuals, rows = residuals[:len(numbers)], rows[:len(numbers)]
	last := p.last
	switch p.rule {
	case absolute:
		copy(residuals, numbers)
	case delta:
		for i, n := range numbers {
			residuals[i] = n - last
			last = n
		}
	case successor, keyed:
		memory := p.memory
		for i, n := range numbers {
			guess, cell := memory.recall(p.key(last, rows[i]), last)
			residuals[i] = n - guess
			cell.set(n)
			last = n
		}
	case offset:
		for i, n := range numbers {
			residuals[i] = n - p.follow(rows[i])
		}
	case parallel:
		for i, n := range numbers {
			residuals[i] = n - last - p.move(rows[i])
			last = n
		}
	}
	p.last = numbers[len(numbers)-1]
}

// add turns residuals back into numbers, in place.
func (p *predictor) add(numbers []int64, rows []Row) {
	rows = rows[:len(numbers)]
	last := p.last
	switch p.rule {
	case delta:
		for i := range numbers {
			last += numbers[i]
			numbers[i] = last
		}
	case successor, keyed:
		memory := p.memory
		for i := range numbers {
			guess, cell := memory.recall(p.key(last, rows[i]), last)
			last = numbers[i] + guess
			cell.set(last)
			numbers[i] = last
		}
	case offset:
		for i := range numbers {
			numbers[i] += p.follow(rows[i])
		}
	case parallel:
		for i := range numbers {
			last += numbers[i] + p.move(rows[i])
			numbers[i] = last
		}
	}
	p.last = numbers[len(numbers)-1]
}

// key returns what the memory has a row's guess under.
func (p *predictor) key(last int64, row Row) int64 {
	if p.rule == keyed {
		return p.cells[row]
	}
	return last
}

// follow returns the source's latest number, or 0 if it has had none.
func (p *predictor) follow(row Row) int64 {
	p.lastSource = orElse(p.cells[row], p.lastSource)
	return orElse(p.lastSource, 0)
}

// move returns by how much the source has changed since it last had a number.
func (p *predictor) move(row Row) int64 {
	now := orElse(p.cells[row], p.lastSource)
	moved := now - orElse(p.lastSource, now)
	p.lastSource = now
	return moved
}

func orElse(n, fallback int64) int64 {
	if n == absent {
		return fallback
	}
	return n
}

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
