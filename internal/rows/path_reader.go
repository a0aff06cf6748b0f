package rows

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/wire"
)

func (b *batchReader) appendPath(dst []byte, known *texts) []byte {
	r, p, start := &b.r, &b.path, len(dst)
	b.readNewSteps(known)
	b.readIDs()
	if r.Err() != nil {
		return dst
	}
	count := p.measure()
	if !isInProportion(count, MaxBatch) {
		r.Fail("a path's tables have %d cells", count)
		return dst
	}
	p.cells = slices.Grow(p.cells[:0], count)[:count]
	b.values = append(b.values[:0], 0) // Only Null starts at 0.
	for _, t := range p.used {
		for cells := range p.chunks(t, r.MaxRows(t.width)) {
			size, _ := t.columns.Decode(r, cells, t.width, 0)
			if !b.hasRoom(dst, len(b.values)-1+size) {
				return dst
			}
			b.keep(cells, size)
		}
	}
	dst = b.follow(dst)
	if r.Bool() {
		dst = b.appendFixed(dst)
	}
	if !isInProportion(count, len(dst)-start) {
		r.Fail("a path's tables have %d cells for %d bytes", count, len(dst)-start)
	}
	return dst
}

func (b *batchReader) readNewSteps(known *texts) {
	r, p := &b.r, &b.path
	if !r.Flag(&p.hasNew) {
		return
	}
	if r.Bool() {
		*known = texts{}
	}
	var previous step
	for n := 1 + r.Count("the count of new steps less one", maxSteps); n > 0 && r.Err() == nil; n-- {
		s := step{action: action(r.Bits(actionBits))}
		s.text = b.readText(previous.text, known)
		if s.action.takesCell() {
			s.table = uint16(len(p.tables) - r.Count("the distance to a table", len(p.tables)))
			column := int64(previous.column) + 1 + r.Int()
			if uint64(column) >= columns.MaxWidth || s.action > putTagged {
				r.Fail("a step has the action %d and the column %d", s.action, column)
			}
			s.column = uint16(column)
			s.textForNull = len(s.text) - r.Count("the size of what stands before a value", len(s.text))
			s.spacesMinus = r.Bool()
			s.after = b.readText("", known)
			previous = s
		}
		if r.Err() == nil && !p.add(s) {
			r.Fail("there are too many steps, tables or columns, or too much text in the steps")
		}
	}
}

func (b *batchReader) readText(usual string, known *texts) string {
	code := b.r.Count("the code of a text", 1+len(known.all))
	switch {
	case code == 0:
		return usual
	case code > 1:
		return known.all[1+len(known.all)-code]
	}
	limit := b.limit
	b.limit = maxText
	b.values = b.appendFixed(b.values[:0])
	b.limit = limit
	text := string(b.values)
	if len(text) >= minKeptText {
		known.keep(text)
	}
	return text
}

func (b *batchReader) readIDs() {
	r, p := &b.r, &b.path
	count := r.Count("the length of a path", MaxBatch)
	p.ids = slices.Grow(p.ids[:0], count)[:count]
	for ids := range slices.Chunk(p.ids, len(b.codes)) {
		r.List(&p.codes, b.codes[:len(ids)])
		for i, code := range b.codes[:len(ids)] {
			expected := &p.steps[p.last].next
			id := cmp.Or(code, int64(*expected))
			if id < 1 || id >= int64(len(p.steps)) {
				r.Fail("a path leaves its %d steps", len(p.steps)-1)
				return
			}
			ids[i], *expected, p.last = uint16(id), uint16(id), uint16(id)
		}
	}
}

// keep moves cells out of the Reader's arena, where the next table would overwrite them.
func (b *batchReader) keep(cells []columns.Cell, size int) {
	at, arena := len(b.values), b.r.Arena()
	values := slices.Grow(b.values, size+columns.Slack)[:at+size+columns.Slack]
	for i, v := range cells {
		if !v.IsNull() {
			cells[i] = columns.NewCell(at, at+v.Size())
			at = columns.Copy(values, at, arena, v)
		}
	}
	b.values = values[:at]
}

// follow appends what the steps yield.
func (b *batchReader) follow(dst []byte) []byte {
	p, start := &b.path, len(dst)
	body := 0 // of the latest message
	var value []byte
	for i, id := range p.ids {
		s := &p.steps[id]
		if s.action.takesCell() {
			cell := *p.cellFor(s)
			value = b.values[cell.Start():][:cell.Size()]
			dst = s.appendCell(dst, value, cell.IsNull())
		} else {
			dst = append(dst, s.text...)
		}
		switch s.action {
		case putLength:
			if body > 0 {
				setLength(dst, body-lengthSize, uint32(len(dst)-1-body+lengthSize))
			}
			dst = append(dst, 0, 0, 0, 0)
			body = len(dst)
		case putLoose:
			dst = b.appendFixed(dst)
		case putAgain:
			dst = append(dst, value...)
		}
		// Of two steps, at least one yields something.
		if i > 2*(len(dst)-start)+1 {
			b.r.Fail("a path's steps yield nothing")
		}
		if !b.hasRoom(dst, 0) {
			return dst
		}
	}
	if body > 0 {
		setLength(dst, body-lengthSize, uint32(len(dst)-body+lengthSize+b.r.Count("the rest of a message", wire.MaxBody)))
	}
	return dst
}

func (s *step) appendCell(dst, value []byte, isNull bool) []byte {
	if isNull {
		return append(append(dst, s.text[:s.textForNull]...), spelledNull[s.action]...)
	}
	dst = append(dst, s.text...)
	if s.action != putValue {
		dst = binary.BigEndian.AppendUint32(dst, uint32(len(value)))
	} else if s.spacesMinus && len(value) > 0 && value[0] == '-' {
		dst = append(dst, ' ')
	}
	return append(append(dst, value...), s.after...)
}
