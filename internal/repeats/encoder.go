package repeats

import "github.com/pgpress/pgpress/internal/wire"

// An Encoder writes the messages of one direction. The zero Encoder writes a
// server's.
type Encoder struct {
	FromClient bool
	// KeepStatementNames leaves the names of prepared statements in templates.
	// That is smaller, but a name may be a hash of SQL with literals in it.
	KeepStatementNames bool

	table   table
	message cutMessage
}

// Append appends the compact form of whole messages, each with a body of at
// most MaxBody bytes. A well-formed DataRow does not touch the table.
func (e *Encoder) Append(dst, messages []byte) []byte {
	w := bitWriter{out: dst}
	var above []byte // the previous message, if it is a row
	for {
		typ, body, rest, ok := wire.Cut(messages)
		if !ok {
			return w.finish()
		}
		messages = rest
		if e.isRow(typ, body) {
			writeRow(&w, body, above)
			above = body
		} else {
			e.writeMessage(&w, typ, body)
			above = nil
		}
	}
}

// ValueSize returns how many bytes of a body are no part of its template.
func (e *Encoder) ValueSize(typ byte, body []byte) int {
	size := e.cut(typ, body).valueSize()
	e.message.body = nil
	return size
}

// Forget empties the table. The Decoder must do so at the same place.
func (e *Encoder) Forget() { e.table = table{} }

func (e *Encoder) isRow(typ byte, body []byte) bool {
	return typ == wire.DataRow && !e.FromClient && IsRow(body)
}

// IsRow reports whether the body of a DataRow is well formed.
func IsRow(body []byte) bool {
	size, ok := measureFields(body)
	return ok && size == len(body)
}

func writeRow(w *bitWriter, row, above []byte) {
	w.write(opRow, opBits)
	if above != nil {
		sameCount := row[0] == above[0] && row[1] == above[1]
		w.writeFlag(sameCount)
		if !sameCount {
			above = nil
		}
	}
	w.writeFields(row, above)
}

func (e *Encoder) writeMessage(w *bitWriter, typ byte, body []byte) {
	if predicted := e.table.predicted(); e.table.at(predicted).isWhole(typ, body) {
		w.write(opPredicted, opBits)
		e.table.use(predicted)
		return
	}
	m := e.cut(typ, body)
	e.writeTemplate(w, m)
	for _, h := range m.holes {
		if h.kind == fieldsHole {
			w.writeFields(body[h.start:h.end], nil)
		} else {
			w.writeValue(atValue, body[h.start:h.end], nil)
		}
	}
	m.body = nil // it is the caller's
}

func (e *Encoder) writeTemplate(w *bitWriter, m *cutMessage) {
	switch index := e.table.find(m); {
	case index == e.table.predicted():
		w.write(opPredicted, opBits)
		e.table.use(index)
	case index >= 0:
		w.write(opTemplate, opBits)
		w.writeFlag(false)
		w.write(uint64(index), e.table.indexBits())
		e.table.use(index)
	default:
		w.write(opTemplate, opBits)
		w.writeFlag(true)
		w.write(uint64(m.typ), 8)
		for i := range len(m.holes) + 1 {
			text, hole := m.piece(i)
			w.writeValue(atValue, text, nil)
			w.write(uint64(hole), holeKindBits)
		}
		e.table.add(m.template())
	}
}
