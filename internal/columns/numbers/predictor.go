package numbers

// A rule is a way to guess a number.
type rule uint8

const (
	previous  rule = iota // the number before
	nothing               // zero, or for ids a new entry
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
	case nothing:
		copy(residuals, numbers)
	case previous:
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
	case previous:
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
