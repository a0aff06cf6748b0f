package numbers

import (
	"math"
	"slices"

	"github.com/pgpress/pgpress/internal/columns/entropy"
)

const (
	maxSample = entropy.MaxEstimate
	// Rules with a memory are tried only on samples this large.
	minForMemory = 64
	// In a sample this large, the first half serves only to fill memories.
	minForWarmUp = 256
	// glance is how many numbers are enough to compare sources as offsets.
	glance = 48
	// A column tries at most maxCandidates of the sources before it. In a very wide
	// table it tries fewer, so that all columns together try about maxTrials.
	maxCandidates, maxTrials = 20, 2000
	// modelBits is roughly what a change of model costs.
	modelBits = 12
)

// A planner chooses models by trying them on a sample of a column's latest numbers.
type planner struct {
	entropy.Estimator
	numbers []int64
	rows    []Row
	warmUp  int // numbers at the start whose cost does not count
	sources []*source
	// lastKey is the source that a column was last found to follow from. In a join, it may
	// serve more columns than one looks back over.
	lastKey *source

	numberRoom, ids, results, remainders [maxSample]int64
	rowRoom                              [maxSample]Row
	byRow                                [MaxSpan + 1]int64
	links                                [maxSourceCells]Row
	bank                                 bank
	table                                numberTable
}

func (p *planner) restart() {
	p.lastKey = nil
	p.bank.reset()
}

// A choice is a model and the bits that it takes for the sample.
type choice struct {
	model model
	cost  int
}

func (c *choice) consider(other choice) {
	if other.cost < c.cost {
		*c = other
	}
}

// settle returns the best model if it is clearly better than the current one, and notes its key.
func (p *planner) settle(current, best choice) model {
	m := current.model
	if best.cost+modelBits < current.cost-current.cost/32 {
		m = best.model
	}
	if m.rule == keyed {
		p.lastKey = m.source
	}
	return m
}

// isCheap reports whether a choice leaves too little to gain from a further search.
func (p *planner) isCheap(c choice) bool { return c.cost <= modelBits+len(p.numbers)/8 }

// sample takes the track's latest numbers from its source, which reaches back
// beyond the current list, or else from that list.
func (p *planner) sample(h *History, t *track, numbers []int64, rows []Row) {
	if t.own == nil || len(numbers) > h.end-h.first {
		n := min(len(numbers), maxSample)
		p.numbers, p.rows = numbers[:n], rows[:n]
	} else {
		p.numbers, p.rows = p.numberRoom[:0], p.rowRoom[:0]
		for i := max(h.end-h.span, 0); i < h.end; i++ {
			if row := i & (h.span - 1); t.own.cells[row] != absent {
				p.numbers = append(p.numbers, t.own.cells[row])
				p.rows = append(p.rows, Row(row))
			}
		}
	}
	p.warmUp = 0
	if len(p.numbers) >= minForWarmUp {
		p.warmUp = len(p.numbers) / 2
	}
	p.sources = p.sources[:0]
}

// findSources lists the sources that were written just before the track in the
// current table.
func (p *planner) findSources(h *History, t *track) {
	before := len(h.sources)
	if t.own != nil {
		before = t.own.id
	}
	most := min(1+maxTrials/(1+len(h.sources)), maxCandidates)
	// The last key comes first, to win a tie against the columns that follow from it.
	if key := p.lastKey; key != nil && key.id < before && key.end == h.end {
		p.sources = append(p.sources, key)
	}
	for _, s := range slices.Backward(h.sources[:before]) {
		if len(p.sources) == most {
			return
		}
		if s.end == h.end && s != p.lastKey {
			p.sources = append(p.sources, s)
		}
	}
}

// predictorFor returns a predictor that has seen nothing.
func (p *planner) predictorFor(h *History, m model, first int64) predictor {
	trial := predictor{rule: m.rule, last: first, lastSource: absent}
	if m.source != nil {
		trial.cells = m.source.current(h)
	}
	if m.rule.needsMemory() {
		if p.bank.made == 1<<bankBits {
			p.bank.reset() // The next memory would have the cells of the first.
		}
		trial.memory = p.bank.newMemory()
	}
	return trial
}

// planSequence returns the model that a Sequence should use from now on.
func (p *planner) planSequence(w *Writer, s *Sequence, numbers []int64, rows []Row) model {
	h := &w.History
	p.sample(h, &s.track, numbers, rows)
	if len(p.numbers) < 3 {
		return s.model
	}
	current := choice{model: s.model}
	if !s.model.byID {
		current.cost = p.cost(p.residuals(h, s.model), s.model)
		if p.isCheap(current) {
			return s.model
		}
	}
	// The reader has not yet got the numbers that a dictionary's additions are part of.
	if !s.inDictionary {
		p.findSources(h, &s.track)
	}
	best := p.fit(h, model{rule: delta})
	if !p.isCheap(best) && !slices.IsSorted(p.numbers[p.warmUp:]) {
		best.consider(p.fit(h, model{rule: absolute}))
	}
	perEntry := float64(best.cost) / float64(len(p.numbers)-p.warmUp)
	if m, ok := p.bestOffset(h); ok {
		best.consider(p.fit(h, m))
	}
	var key model
	if len(p.numbers) >= minForMemory && !p.isCheap(best) {
		key = p.bestKey(h, entropy.Rough)
		best.consider(p.fit(h, key))
	}
	if s.model.byID || len(p.numbers) >= minForMemory && s.canHaveDictionary(h) && !p.isCheap(best) {
		ids, additions := p.identify(s)
		entries := int(perEntry * float64(additions))
		if s.model.byID {
			current.cost = p.idCost(h, s.model, ids) + entries
		}
		if 3*additions < len(ids)-p.warmUp && entries < best.cost {
			byID := p.bestForIDs(h, ids, key)
			// A dictionary is slower, so it must be clearly smaller.
			byID.cost += entries + byID.cost/10
			best.consider(byID)
		}
	}
	return p.settle(current, best)
}

// planIDs returns the model that an IDs should use from now on.
func (p *planner) planIDs(w *Writer, t *track, ids []int64, rows []Row) model {
	h := &w.History
	p.sample(h, t, ids, rows)
	current := choice{t.model, p.idCost(h, t.model, p.numbers)}
	if p.isCheap(current) {
		return t.model
	}
	var key model
	if len(p.numbers) >= minForMemory {
		p.findSources(h, t)
		key = p.bestKey(h, countMisses)
	}
	return p.settle(current, p.bestForIDs(h, p.numbers, key))
}

// residuals returns what a rule misses in the part of the sample that counts.
func (p *planner) residuals(h *History, m model) []int64 {
	from := 0
	if !m.rule.needsMemory() {
		from = max(p.warmUp-1, 0)
	}
	trial := p.predictorFor(h, m, p.numbers[from])
	trial.subtract(p.results[from:], p.numbers[from:], p.rows[from:])
	return p.results[max(p.warmUp, 1):len(p.numbers)]
}

// cost returns the bits that residuals take with a model's base and factor. It
// spoils the residuals.
func (p *planner) cost(residuals []int64, m model) int {
	addToAll(residuals, -m.base)
	if m.factor <= 1 {
		return p.Estimate(residuals)
	}
	remainders := p.remainders[:len(residuals)]
	divide(residuals, remainders, m.factor)
	return p.Estimate(residuals) + p.Estimate(remainders)
}

// fit finds the base and the factor for a rule.
func (p *planner) fit(h *History, m model) choice {
	residuals := p.residuals(h, m)
	m.base = typical(residuals)
	m.factor = commonFactor(residuals, m.base)
	header := []int64{m.base, m.factor}
	if m.rule == absolute {
		header[0] -= p.numbers[0]
	}
	return choice{m, p.cost(residuals, m) + entropy.Rough(header)}
}

// bestOffset returns the source that the sample stays closest to, or moves most like. It must
// be a part of the same values, or the size would show how close two columns are.
func (p *planner) bestOffset(h *History) (model, bool) {
	if !slices.ContainsFunc(p.sources, func(s *source) bool { return s.field == h.field }) {
		return model{}, false
	}
	from := max(len(p.numbers)-glance, 0)
	numbers, rows := p.numbers[from:], p.rows[from:]
	residuals := p.results[:len(numbers)]
	glanceAt := func(m model) choice {
		trial := p.predictorFor(h, m, numbers[0])
		trial.subtract(residuals, numbers, rows)
		if m.rule == offset {
			addToAll(residuals, -middle(residuals[1], residuals[len(residuals)/2], residuals[len(residuals)-1]))
		}
		return choice{m, entropy.Rough(residuals[1:])}
	}
	best := glanceAt(model{rule: delta})
	for _, s := range p.sources {
		if s.field == h.field {
			best.consider(glanceAt(model{rule: offset, source: s}))
			best.consider(glanceAt(model{rule: parallel, source: s}))
		}
	}
	return best.model, best.model.source != nil
}

// keyGlance is how many of the latest numbers are enough to compare sources as keys.
const keyGlance = 192

// bestKey returns the rule with a memory that comes closest to the sample, by a measure of its residuals.
func (p *planner) bestKey(h *History, measure func([]int64) int) model {
	from := max(len(p.numbers)-keyGlance, p.warmUp, 1)
	residuals := p.residuals(h, model{rule: successor})
	residuals = residuals[len(residuals)-(len(p.numbers)-from):]
	best := choice{model{rule: successor}, measure(residuals)}
	if len(p.sources) == 0 {
		return best.model
	}
	byRow := p.byRow[:h.span+1]
	copy(byRow, allAbsent)
	byRow[h.span] = absent
	for i, row := range p.rows {
		byRow[row] = p.numbers[i]
	}
	numbers, rows := p.numbers[from-1:], p.rows[from:]
	for _, s := range p.sources {
		links := p.linksOf(h, s)
		if links == nil {
			continue
		}
		for i, row := range rows {
			residuals[i] = numbers[i+1] - orElse(byRow[links[row]], numbers[i])
		}
		best.consider(choice{model{rule: keyed, source: s}, measure(residuals)})
	}
	return best.model
}

// linksOf returns for each Row the last one before it in which a source had the same number, or
// else the span. All columns of a table share that work. It returns nil if no number
// comes twice except in a row, as with a serial or a clock.
func (p *planner) linksOf(h *History, s *source) []Row {
	if s.linkedTo != h.end+1 {
		s.linkedTo, s.isKey = h.end+1, false
		const slotBits = 11
		var latest [1 << slotBits]Row // plus 1
		cells, links := s.current(h), p.links[s.id*h.span:][:h.span]
		for i := max(h.end-h.span, 0); i < h.end; i++ {
			row := i & (h.span - 1)
			slot := &latest[uint64(cells[row])*0x9e3779b97f4a7c15>>(64-slotBits)]
			links[row] = Row(h.span)
			if *slot != 0 && cells[*slot-1] == cells[row] {
				links[row] = *slot - 1
				s.isKey = s.isKey || int(*slot)&(h.span-1) != row
			}
			*slot = Row(row + 1)
		}
	}
	if !s.isKey {
		return nil
	}
	return p.links[s.id*h.span:][:h.span]
}

func countMisses(residuals []int64) (count int) {
	for _, residual := range residuals {
		if residual != 0 {
			count++
		}
	}
	return count
}

// identify returns the ids that the sample would have in a dictionary, and how many
// of those that count would be new.
func (p *planner) identify(s *Sequence) (ids []int64, additions int) {
	ids = p.ids[:len(p.numbers)]
	known := &numberTable{}
	if s.model.byID {
		known = &s.dictionary.table
	}
	p.table.clear()
	newest := -1
	for i, n := range p.numbers {
		id := known.find(n)
		if id < 0 {
			id = p.table.find(n)
			if id < 0 {
				id = p.table.add(n)
			}
			id += len(known.entries)
		}
		ids[i] = int64(id)
		if id > newest && i >= p.warmUp {
			additions++
		}
		newest = max(newest, id)
	}
	return ids, additions
}

// bestForIDs returns the best model for ids. It tries the key if that has a memory.
func (p *planner) bestForIDs(h *History, ids []int64, key model) choice {
	best := choice{cost: math.MaxInt}
	try := func(m model) {
		m.byID = true
		best.consider(choice{m, p.idCost(h, m, ids)})
	}
	try(model{rule: delta})
	try(model{rule: absolute})
	if key.rule.needsMemory() {
		try(key)
	}
	reversed := best.model
	reversed.fromNewest = true
	try(reversed)
	return best
}

func (p *planner) idCost(h *History, m model, ids []int64) int {
	from, size := 0, int64(0)
	if !m.rule.needsMemory() && p.warmUp > 0 {
		from, size = p.warmUp-1, slices.Max(ids[:p.warmUp-1])+1
	}
	trial := p.predictorFor(h, m, Unkept)
	trial.codeIDs(p.results[from:], ids[from:], p.rows[from:], size, m.fromNewest)
	return p.Estimate(p.results[p.warmUp:len(ids)])
}
