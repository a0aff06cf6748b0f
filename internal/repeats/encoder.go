package repeats

import (
	"strconv"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/wire"
)

// An Encoder writes the messages of one direction. The zero Encoder writes a
// server's.
type Encoder struct {
	FromClient bool
	// Effort is spent on each long value.
	Effort columns.Effort
	// FixedCodeOnly writes long values in the fixed code too, which borrows no memory.
	FixedCodeOnly bool

	templates, names table
	counters         counters
	message          cutMessage
}

// A recordWriter writes the messages of one call of Append.
type recordWriter struct {
	valueWriter
	above []byte // the previous message, if it is a row
	rows  int    // just before this message
	tuple []byte // the latest, while the messages keep one template
	run   run
}

// A run is the latest messages, as far as the table predicts all of each. They
// are written one by one, and replaced by an opRun if that turns out shorter.
type run struct {
	start    mark
	messages int
	count    int // countUsual or countZero for all of them; countOther until one has a count
}

// Append appends the compact form of whole messages, each with a body of at
// most MaxBody bytes. A well-formed DataRow does not touch the table.
func (e *Encoder) Append(dst, messages []byte) []byte {
	var w recordWriter
	w.out, w.effort, w.fixedCodeOnly = dst, e.Effort, e.FixedCodeOnly
	for {
		typ, body, rest, ok := wire.Cut(messages)
		if !ok {
			w.endRun()
			return w.finish()
		}
		messages = rest
		if typ == wire.DataRow && !e.FromClient && IsRow(body) {
			w.writeRow(body)
		} else {
			e.writeMessage(&w, typ, body)
			w.above, w.rows = nil, 0
		}
	}
}

// ValueSize returns how many bytes of a body are no part of its template.
func (e *Encoder) ValueSize(typ byte, body []byte) int {
	size := e.cut(typ, body).valueSize()
	e.message.body = nil
	return size
}

// Forget empties the tables. The Decoder must do so at the same place.
func (e *Encoder) Forget() { e.templates, e.names, e.counters = table{}, table{}, counters{} }

// IsRow reports whether the body of a DataRow is well formed.
func IsRow(body []byte) bool {
	size, ok := measureFields(body)
	return ok && size == len(body)
}

func (w *recordWriter) writeRow(row []byte) {
	w.endRun()
	w.tuple = nil
	op := opRow
	if w.above != nil && countOf(w.above) != countOf(row) {
		op, w.above = opFirstRow, nil
	}
	w.writeOp(op)
	if w.above == nil {
		w.writeNumber(countOf(row))
	}
	w.writeFields(row, w.above)
	w.above = row
	w.rows++
}

func (e *Encoder) writeMessage(w *recordWriter, typ byte, body []byte) {
	predicted := e.templates.predicted()
	if e.templates.at(predicted).isWhole(typ, body) {
		w.joinRun(countOther)
		w.tuple = nil
		e.templates.use(predicted)
		return
	}
	m := e.cut(typ, body)
	defer func() { m.body = nil }() // it is the caller's
	index := e.templates.find(m)
	if index != int(e.templates.last) {
		w.tuple = nil
	}
	if index == predicted && len(m.holes) == 1 && m.holes[0].kind == countHole {
		if count := w.kindOfCount(body[m.holes[0].start:m.holes[0].end]); count != countOther {
			w.joinRun(count)
			w.writeChoice(count)
			e.templates.use(predicted)
			return
		}
	}
	w.endRun()
	e.writeTemplate(w, m, index)
	e.fillHoles(w, m)
}

// joinRun begins a message with the predicted template, and with no hole but for
// the given count.
func (w *recordWriter) joinRun(count int) {
	if count != countOther && w.run.count != countOther && count != w.run.count {
		w.endRun()
	}
	if w.run.messages == 0 {
		w.run = run{start: w.mark(), count: countOther}
	}
	if count != countOther {
		w.run.count = count
	}
	w.run.messages++
	w.writeOp(opPredicted)
}

func (w *recordWriter) endRun() {
	if w.run.messages >= minRunMessages {
		w.rewind(w.run.start)
		w.writeOp(opRun)
		w.writeNumber(w.run.messages - minRunMessages)
		w.writeFlag(w.run.count == countZero)
	}
	w.run.messages = 0
}

func (w *recordWriter) kindOfCount(count []byte) int {
	var room [20]byte
	switch string(count) {
	case "0":
		return countZero
	case string(appendUsualCount(room[:0], w.rows)):
		return countUsual
	}
	return countOther
}

func appendUsualCount(dst []byte, rows int) []byte {
	return strconv.AppendInt(dst, int64(max(rows, 1)), 10)
}

// writeTemplate takes the slot of the message's template, or -1.
func (e *Encoder) writeTemplate(w *recordWriter, m *cutMessage, index int) {
	switch {
	case index == e.templates.predicted():
		w.writeOp(opPredicted)
		e.templates.use(index)
	case index >= 0:
		w.writeOp(opSlot)
		w.write(uint64(index), e.templates.indexBits())
		e.templates.use(index)
	default:
		w.writeOp(opNew)
		w.write(uint64(m.typ), 8)
		for i := range len(m.holes) + 1 {
			text, hole := m.piece(i)
			w.writeValue(atValue, text, nil)
			w.write(uint64(hole), holeKindBits)
		}
		e.templates.add(m.template(), maxTemplateBytes)
	}
}

func (e *Encoder) fillHoles(w *recordWriter, m *cutMessage) {
	long := m.long
	for _, h := range m.holes {
		filling := m.body[h.start:h.end]
		switch h.kind {
		case nameHole:
			e.writeName(w, filling)
		case parametersHole:
			w.writeParameters(filling)
		case typesHole:
			w.writeTypes(filling)
		case tupleHole:
			w.writeTuple(filling)
		case positionHole, sendTimeHole, commitTimeHole, xidHole:
			e.counters.write(&w.bitWriter, h.kind, filling)
		case countHole:
			count := w.kindOfCount(filling)
			w.writeChoice(count)
			if count == countOther {
				w.writeFixed(atField, filling, nil)
			}
		default:
			within := 0
			for within < len(long) && long[within].end <= int(h.end) {
				within++
			}
			w.writeLiterals(m.body, span{int(h.start), int(h.end)}, long[:within])
			long = long[within:]
		}
	}
}

func (e *Encoder) writeName(w *recordWriter, name []byte) {
	switch index := e.names.findName(name); {
	case index == e.names.predicted():
		w.writeChoice(namePredicted)
		e.names.use(index)
	case index >= 0:
		w.writeChoice(nameSlot)
		w.write(uint64(index), e.names.indexBits())
		e.names.use(index)
	default:
		w.writeChoice(nameNew)
		w.writeFixed(atField, name, nil)
		e.names.add(template(name), maxNameBytes)
	}
}
