package rows

import (
	"encoding/binary"
	"slices"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// A mark is a splitter's word on some bytes of a stretch, from from to to. The bytes between
// two marks become a step's text, which is remembered and matched whole, so they must hold no value.
type mark struct {
	from, start, end, to int32 // the value lies from start to end
	table                uint32
	column               uint16
	action               action
	isNull               bool
}

// marks are in the order of their bytes. Each message's length has one.
type marks struct{ all []mark }

var spareMarks pool.Pool[*marks]

func (m *marks) add(a action, start, end int) {
	next := m.next()
	next.from, next.start, next.end, next.to, next.action = int32(start), int32(start), int32(end), int32(end), a
}

// next appends a mark to be filled in, which is several times as quick as copying one that has just been made.
func (m *marks) next() *mark {
	m.all = append(m.all, mark{})
	return &m.all[len(m.all)-1]
}

// length marks that of the message whose body begins at an offset.
func (m *marks) length(body int) { m.add(putLength, body-lengthSize, body) }

func (m *marks) loose(start, end int) {
	if last := len(m.all) - 1; last >= 0 && m.all[last].action == putLoose && int(m.all[last].to) == start {
		m.all[last].end, m.all[last].to = int32(end), int32(end)
	} else if start < end {
		m.add(putLoose, start, end)
	}
}

// A slot is a column of a table.
type slot struct {
	table  uint32
	column int
}

// cell marks a value. One that has no column goes loose.
func (m *marks) cell(a action, s slot, from, start, end, to int, isNull bool) {
	if s.column >= columns.MaxWidth {
		m.loose(from, to)
		return
	}
	next := m.next()
	next.from, next.start, next.end, next.to = int32(from), int32(start), int32(end), int32(to)
	next.table, next.column, next.action, next.isNull = s.table, uint16(s.column), a, isNull
}

func (m *marks) value(s slot, start, end int) { m.cell(putValue, s, start, start, end, end, false) }

// A stepKey finds a step that takes no cell.
type stepKey struct {
	action action
	text   string
}

// writePath writes the whole stretch.
func (b *batchWriter) writePath(all []mark, known *texts) {
	p, plain := &b.path, b.bytes(b.start, b.end)
	b.beginPart(pathPart, 0, estimateWidth(all))
	oldSteps, oldTables := len(p.steps), len(p.tables)
	all = b.findSteps(plain, all)
	count := p.measure()
	if !isInProportion(count, len(plain)) {
		p.ids, p.surprises, all, b.isFull = nil, nil, nil, true
		count = p.measure()
	}
	b.writeNewSteps(p.steps[oldSteps:], oldTables, known)
	b.writeIDs()

	p.cells = append(p.cells[:0], make([]columns.Cell, count)...)
	end, length, hasLoose := 0, 0, false
	for i, id := range p.ids {
		switch m := &all[i]; {
		case m.action == putLength:
			length = int(m.to)
		case !m.action.takesCell():
			hasLoose = hasLoose || m.action == putLoose
		case m.isNull:
			p.cellFor(&p.steps[id])
		default:
			*p.cellFor(&p.steps[id]) = columns.NewCell(b.start+int(m.start), b.start+int(m.end))
		}
	}
	for _, t := range p.used {
		for cells := range p.chunks(t, b.w.MaxRows(t.width)) {
			t.columns.Encode(&b.w, cells, t.width, 0)
		}
	}

	for i := 0; hasLoose && i < len(all); i++ {
		if m := &all[i]; m.action == putLoose {
			b.writeFixed(plain[m.start:m.end])
		}
	}
	// The last message may go on, and so may the stretch if the steps ran out.
	if len(all) > 0 {
		end = int(all[len(all)-1].to)
	}
	if length > 0 {
		b.w.Count(wire.SizeAt(plain[length-wire.HeaderSize:]) - (end - length))
	}
	if b.w.Bool(end < len(plain)); end < len(plain) {
		b.writeFixed(plain[end:])
	}
}

// estimateWidth returns about how many columns the marks have in all.
func estimateWidth(all []mark) (width int) {
	for _, m := range all[len(all)/2:][:min(len(all)/2, 2*columns.MaxWidth)] {
		width = max(width, int(m.column)+1)
	}
	return width
}

// findSteps sets the path's ids. It returns a mark for each, which may end early.
func (b *batchWriter) findSteps(plain []byte, all []mark) []mark {
	p := &b.path
	p.ids, p.surprises = p.ids[:0], p.surprises[:0]
	for i, at := 0, 0; ; i++ {
		if n := p.followExpected(plain, at, all[i:]); n > 0 {
			i += n
			at = int(all[i-1].to)
		}
		if i == len(all) && at == len(plain) {
			return all
		}
		if i == len(all) {
			all = append(all, mark{from: int32(len(plain)), start: int32(len(plain)), end: int32(len(plain)), to: int32(len(plain))})
		}
		if m := all[i]; int(m.start)-at+int(m.to-m.end) > maxText {
			all = loosenText(all, i, at)
		}
		m := &all[i]
		id, surprise := p.steps[p.last].next, uint16(0)
		if int(id) >= len(p.steps) || !p.matches(&p.steps[id], plain, at, m) {
			if id = b.findStep(plain, at, m); id == 0 {
				b.isFull = true
				return all[:i]
			}
			if expected := &p.steps[p.last].next; id != *expected {
				surprise, *expected = id, id
			}
		}
		p.ids, p.surprises = append(p.ids, id), append(p.surprises, surprise)
		at, p.last = int(m.to), id
	}
}

// followExpected is the quick way through marks whose steps are the expected ones, with short
// texts. plain has 8 bytes of capacity to spare. It returns how many it has taken.
func (p *path) followExpected(plain []byte, at int, all []mark) (n int) {
	p.ids = slices.Grow(p.ids, len(all))
	ids, steps, last := p.ids[len(p.ids):][:len(all)], p.steps, p.last
	for ; n < len(all); n++ {
		m, id := &all[n], steps[last].next
		if int(id) >= len(steps) {
			break
		}
		s := &steps[id]
		if s.glance != glanceAt(plain, at, m) {
			break
		}
		ids[n], last, at = id, id, int(m.to)
	}
	p.ids, p.surprises, p.last = p.ids[:len(p.ids)+n], append(p.surprises, make([]uint16, n)...), last
	return n
}

// A glance has all that decides whether a mark matches a step, if its texts are short.
type glance struct{ text, after, rest uint64 }

// glanceAt returns one that matches no step's if the texts are long.
func glanceAt(plain []byte, at int, m *mark) glance {
	text, after := uint(int(m.start)-at), uint(m.to-m.end)
	if m.action >= putField {
		text -= lengthSize
	}
	if text > 8 || after > 8 || m.isNull {
		return glance{rest: 1}
	}
	return glance{
		binary.LittleEndian.Uint64(plain[at:at+8]) << (64 - 8*text), binary.LittleEndian.Uint64(plain[m.end:m.end+8]) << (64 - 8*after),
		uint64(m.table)<<32 | uint64(m.column)<<16 | uint64(m.action)<<12 | uint64(text<<8|after<<4|2),
	}
}

func stepGlance(plain []byte, at int, m *mark) glance {
	if g := glanceAt(plain, at, m); g != (glance{rest: 1}) {
		return g
	}
	return glance{}
}

// loosenText sees to it that mark i has no text before it, or else becomes loose itself.
func loosenText(all []mark, i, at int) []mark {
	m := all[i]
	if int(m.from) == at || m.action == putNothing {
		all[i] = mark{from: int32(at), start: int32(at), end: m.to, to: m.to, action: putLoose}
		return all
	}
	return slices.Insert(all, i, mark{from: int32(at), start: int32(at), end: m.from, to: m.from, action: putLoose})
}

// textOf returns the text before a mark's value, which begins at an offset.
func textOf(plain []byte, at int, m *mark) []byte {
	switch {
	case m.isNull:
		return plain[at:m.from]
	case m.action >= putField:
		return plain[at : m.start-lengthSize]
	}
	return plain[at:m.start]
}

func isNegative(plain []byte, m *mark) bool {
	return m.action == putValue && m.end > m.start && plain[m.start] == '-'
}

func (p *path) matches(s *step, plain []byte, at int, m *mark) bool {
	text := textOf(plain, at, m)
	switch {
	case s.action != m.action:
		return false
	case !s.action.takesCell():
		return string(text) == s.text
	case s.column != m.column || p.tables[s.table].key != m.table:
		return false
	case m.isNull:
		return string(text) == s.text[:s.textForNull]
	case s.spacesMinus && isNegative(plain, m):
		if len(text) == 0 || text[len(text)-1] != ' ' {
			return false
		}
		text = text[:len(text)-1]
	}
	return string(text) == s.text && string(plain[m.end:m.to]) == s.after
}

// findStep finds or adds the step for a mark. It returns 0 if there is no room.
func (b *batchWriter) findStep(plain []byte, at int, m *mark) uint16 {
	const maxTries = 8
	p, text := &b.path, textOf(plain, at, m)
	id := uint16(len(p.steps))
	if !m.action.takesCell() {
		if known, ok := b.stepIDs[stepKey{m.action, string(text)}]; ok {
			return known
		}
		s := step{action: m.action, text: string(text), glance: stepGlance(plain, at, m)}
		if !p.add(s) {
			return 0
		}
		b.stepIDs[stepKey{s.action, s.text}] = id
		return id
	}
	table, ok := b.tableIDs[m.table]
	if !ok {
		table = uint16(len(p.tables))
	} else if steps := p.tables[table].steps; int(m.column) < len(steps) {
		for known, tries := steps[m.column], 0; known != 0 && tries < maxTries; known, tries = p.steps[known].older, tries+1 {
			if p.matches(&p.steps[known], plain, at, m) {
				return known
			}
		}
	}
	s := step{action: m.action, table: table, column: m.column}
	if !m.isNull {
		s.after = string(plain[m.end:m.to])
		if s.spacesMinus = isNegative(plain, m) && len(text) > 0 && text[len(text)-1] == ' '; s.spacesMinus {
			text = text[:len(text)-1]
		}
	}
	s.text, s.textForNull = string(text), min(int(m.from)-at, len(text))
	if !s.spacesMinus {
		s.glance = stepGlance(plain, at, m)
	}
	if !p.add(s) {
		return 0
	}
	p.tables[table].key, b.tableIDs[m.table] = m.table, table
	return id
}

// writeNewSteps takes the count of tables that the reader knows.
func (b *batchWriter) writeNewSteps(steps []step, tables int, known *texts) {
	w := &b.w
	if !w.Flag(&b.path.hasNew, len(steps) > 0) {
		return
	}
	w.Bool(len(known.all) == 0)
	w.Count(len(steps) - 1)
	var previous step
	for _, s := range steps {
		w.Bits(uint64(s.action), actionBits)
		b.writeText(s.text, previous.text, known)
		if s.action.takesCell() {
			w.Count(tables - int(s.table))
			tables = max(tables, int(s.table)+1)
			w.Int(int64(s.column) - int64(previous.column) - 1)
			w.Count(len(s.text) - s.textForNull)
			w.Bool(s.spacesMinus)
			b.writeText(s.after, "", known)
			previous = s
		}
	}
}

// writeText writes 0 for the usual text, 1 and a new one, or else how far back it was kept plus 1.
func (b *batchWriter) writeText(text, usual string, known *texts) {
	id, isKnown := known.ids[text]
	switch {
	case text == usual:
		b.w.Count(0)
	case isKnown:
		b.w.Count(1 + len(known.all) - id)
	default:
		b.w.Count(1)
		b.writeFixed([]byte(text))
		if len(text) >= minKeptText {
			if known.keep(text); known.ids == nil {
				known.ids = map[string]int{}
			}
			known.ids[text] = len(known.all) - 1
		}
	}
}

func (b *batchWriter) writeIDs() {
	p := &b.path
	b.w.Count(len(p.surprises))
	for surprises := range slices.Chunk(p.surprises, len(b.codes)) {
		for i, id := range surprises {
			b.codes[i] = int64(id)
		}
		b.w.List(&p.codes, b.codes[:len(surprises)])
	}
}
