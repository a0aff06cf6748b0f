package repeats

import (
	"errors"

	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// A Decoder reads what an [Encoder] wrote. The zero Decoder is ready.
type Decoder struct {
	// RowsOnly refuses templates.
	RowsOnly bool

	templates, names table
	counters         counters
}

// A recordReader reads the messages of one call of Decode.
type recordReader struct {
	valueReader
	above int  // where the previous message's body is in the output, if rows is not 0
	rows  int  // just before this message
	tuple span // the latest, while the messages keep one template
}

// Decode appends the messages in a compact form to out, and refuses to let out
// grow beyond limit bytes. After an error the Decoder is of no further use.
func (d *Decoder) Decode(out *pool.Buffer, compact []byte, limit int) error {
	var r recordReader
	r.in, r.out, r.limit = compact, out, limit
	for r.left() >= 8 || r.window() != 0 {
		var err error
		switch op := r.readChoice(opFirstRow + 1); {
		case op > opFirstRow:
			err = corrupt("%d bits follow the last message", r.left()+op)
		case op == opRow || op == opFirstRow:
			err = r.readRow(op == opRow && r.rows > 0)
		case d.RowsOnly:
			err = corrupt("a template was sent, but repeats were not agreed")
		case op == opRun:
			err = d.readRun(&r)
		default:
			err = d.readMessage(&r, op)
		}
		if r.overrun() {
			return errShort
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Forget empties the tables.
func (d *Decoder) Forget() { d.templates, d.names, d.counters = table{}, table{}, counters{} }

// beginMessage makes room for a header, and returns where the body begins.
func (r *recordReader) beginMessage() (body int, err error) {
	_, err = r.extend(wire.HeaderSize)
	return len(r.out.B), err
}

func (r *recordReader) endMessage(typ byte, body int) {
	wire.PutHeader(r.out.B[body-wire.HeaderSize:], typ, len(r.out.B)-body)
}

func (r *recordReader) readRow(isBelow bool) error {
	body, err := r.beginMessage()
	if err != nil {
		return err
	}
	if isBelow {
		err = r.readFieldsBelow(r.above)
	} else {
		err = r.readFields()
	}
	r.endMessage(wire.DataRow, body)
	r.above, r.tuple = body, span{}
	r.rows++
	return err
}

func (d *Decoder) readMessage(r *recordReader, op int) error {
	var t template
	var err error
	previous := d.templates.last
	if op == opNew {
		t, err = d.readNewTemplate(r)
	} else {
		t, err = d.templates.read(&r.bitReader, op == opPredicted, "template")
	}
	if err != nil {
		return err
	}
	if op == opNew || d.templates.last != previous {
		r.tuple = span{}
	}
	return r.expand(t, func(hole holeKind) error { return d.fillHole(r, hole) })
}

func (d *Decoder) readRun(r *recordReader) error {
	n, err := r.readNumber()
	if err != nil {
		return err
	}
	r.tuple = span{}
	count := countUsual
	if r.readFlag() {
		count = countZero
	}
	fill := func(hole holeKind) error {
		if hole != countHole {
			return corrupt("a message in a run has a hole of kind %d", hole)
		}
		return r.putRowCount(count)
	}
	for range n + minRunMessages {
		t, err := d.templates.read(&r.bitReader, true, "template")
		if err != nil {
			return err
		}
		if err := r.expand(t, fill); err != nil {
			return err
		}
	}
	return nil
}

// read uses the predicted slot, or else the one whose number comes next.
func (t *table) read(r *bitReader, isPredicted bool, what string) (template, error) {
	index := t.predicted()
	if !isPredicted {
		index = int(r.read(t.indexBits()))
	}
	if t.at(index) == "" {
		return "", corrupt("slot %d holds no %s", index, what)
	}
	t.use(index)
	return t.at(index), nil
}

// expand puts out a message with a template.
func (r *recordReader) expand(t template, fill func(holeKind) error) error {
	body, err := r.beginMessage()
	if err != nil {
		return err
	}
	for pieces := t[typeSize:]; pieces != "" && err == nil; {
		text, hole, rest := nextPiece(pieces)
		pieces = rest
		if err = r.put(text); err == nil && hole != noHole {
			err = fill(hole)
		}
	}
	r.endMessage(t[0], body)
	r.rows = 0
	return err
}

func (r *valueReader) put(text string) error {
	room, err := r.extend(len(text))
	copy(room, text)
	return err
}

func (d *Decoder) fillHole(r *recordReader, hole holeKind) error {
	switch hole {
	case nameHole:
		return d.readName(r)
	case parametersHole:
		return r.readParameters()
	case typesHole:
		return r.readTypes()
	case tupleHole:
		return r.readTuple()
	case positionHole, sendTimeHole, commitTimeHole, xidHole:
		return d.counters.read(&r.valueReader, hole)
	case countHole:
		return r.putRowCount(r.readChoice(lastChoice))
	}
	return r.readValue(atValue)
}

func (r *recordReader) putRowCount(count int) error {
	switch count {
	case countUsual:
		var room [20]byte
		return r.put(string(appendUsualCount(room[:0], r.rows)))
	case countZero:
		return r.put("0")
	}
	return r.readValue(atField)
}

func (d *Decoder) readName(r *recordReader) error {
	if choice := r.readChoice(lastChoice); choice != nameNew {
		name, err := d.names.read(&r.bitReader, choice == namePredicted, "name")
		if err != nil {
			return err
		}
		return r.put(string(name))
	}
	start := len(r.out.B)
	if err := r.readValue(atField); err != nil {
		return err
	}
	name := r.out.B[start:]
	if len(name) == 0 || len(name) > maxName {
		return corrupt("a name has %d bytes, and not from 1 to %d", len(name), maxName)
	}
	d.names.add(template(name), maxNameBytes)
	return nil
}

// readNewTemplate builds the template at the end of the output, and then takes
// it off again.
func (d *Decoder) readNewTemplate(r *recordReader) (template, error) {
	start, limit := len(r.out.B), r.limit
	r.limit = start + MaxTemplate
	r.out.Append([]byte{byte(r.read(8))})
	for range maxHoles + 1 {
		hole, err := r.readPiece()
		switch {
		case errors.Is(err, errTooLarge):
			return "", corrupt("a template is above the limit of %d bytes", MaxTemplate)
		case err != nil:
			return "", err
		case hole == noHole:
			t := template(r.out.B[start:])
			r.out.B, r.limit = r.out.B[:start], limit
			d.templates.add(t, maxTemplateBytes)
			return t, nil
		}
	}
	return "", corrupt("a template has more than %d holes", maxHoles)
}

func (r *recordReader) readPiece() (holeKind, error) {
	if _, err := r.extend(pieceHeaderSize); err != nil {
		return 0, err
	}
	start := len(r.out.B)
	if err := r.readValue(atValue); err != nil {
		return 0, err
	}
	hole := holeKind(r.read(holeKindBits))
	if hole > xidHole {
		return 0, corrupt("a hole has the unknown kind %d", hole)
	}
	header := pieceHeader(len(r.out.B)-start, hole)
	copy(r.out.B[start-pieceHeaderSize:], header[:])
	return hole, nil
}
