package repeats

import (
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// A Decoder reads what an [Encoder] wrote. The zero Decoder is ready.
type Decoder struct {
	// RowsOnly refuses templates.
	RowsOnly bool

	table table
}

// noRow stands for the offset of the row above when there is none.
const noRow = -1

// Decode appends the messages in a compact form to out, and refuses to let out
// grow beyond limit bytes. After an error the Decoder is of no further use.
func (d *Decoder) Decode(out *pool.Buffer, compact []byte, limit int) error {
	r := valueReader{bitReader: bitReader{in: compact}, out: out}
	above := noRow
	for {
		left := r.left()
		op := r.read(opBits)
		if op == opEnd {
			if left >= 8 || r.window() != 0 {
				return corrupt("%d bits follow the last message", left)
			}
			return nil
		}
		out.Grow(wire.HeaderSize)
		header := len(out.B)
		body := header + wire.HeaderSize
		out.B = out.B[:body]
		r.limit = body + MaxBody

		var typ byte
		var err error
		if op == opRow {
			typ = wire.DataRow
			err = readRow(&r, above)
			above = body
		} else {
			typ, err = d.readMessage(&r, op)
			above = noRow
		}
		switch {
		case r.overrun():
			return errShort
		case err != nil:
			return err
		case len(out.B) > limit:
			return corrupt("the record yields more than the limit of %d bytes", limit)
		}
		wire.PutHeader(out.B[header:], typ, len(out.B)-body)
	}
}

// Forget empties the table.
func (d *Decoder) Forget() { d.table = table{} }

func readRow(r *valueReader, above int) error {
	if above != noRow && r.readFlag() {
		return r.readFieldsBelow(above)
	}
	return r.readFields()
}

func (d *Decoder) readMessage(r *valueReader, op uint64) (typ byte, err error) {
	t, err := d.readTemplate(r, op)
	if err != nil {
		return 0, err
	}
	for pieces := t[typeSize:]; pieces != "" && err == nil; {
		text, hole, rest := nextPiece(pieces)
		pieces = rest
		err = expand(r, text, hole)
	}
	return t[0], err
}

// expand puts out a piece of a template, and fills the hole behind it.
func expand(r *valueReader, text string, hole holeKind) error {
	room, err := r.extend(len(text))
	if err != nil {
		return err
	}
	copy(room, text)
	switch hole {
	case valueHole:
		return r.readValue()
	case fieldsHole:
		return r.readFields()
	}
	return nil
}

func (d *Decoder) readTemplate(r *valueReader, op uint64) (template, error) {
	if d.RowsOnly {
		return "", corrupt("a template was sent, but repeats were not agreed")
	}
	index := d.table.predicted()
	if op == opTemplate {
		if isNew := r.readFlag(); isNew {
			return d.readNewTemplate(r)
		}
		index = int(r.read(d.table.indexBits()))
	}
	t := d.table.at(index)
	if t == "" {
		return "", corrupt("slot %d holds no template", index)
	}
	d.table.use(index)
	return t, nil
}

// readNewTemplate builds the template at the end of the output, and then takes
// it off again.
func (d *Decoder) readNewTemplate(r *valueReader) (template, error) {
	start := len(r.out.B)
	r.out.Append([]byte{byte(r.read(8))})
	for holes := 0; holes <= maxHoles; holes++ {
		hole, err := readPiece(r)
		switch {
		case err != nil:
			return "", err
		case len(r.out.B)-start > MaxTemplate:
			return "", corrupt("a template is above the limit of %d bytes", MaxTemplate)
		case hole == noHole:
			t := template(r.out.B[start:])
			r.out.B = r.out.B[:start]
			d.table.add(t)
			return t, nil
		}
	}
	return "", corrupt("a template has more than %d holes", maxHoles)
}

func readPiece(r *valueReader) (holeKind, error) {
	if _, err := r.extend(pieceHeaderSize); err != nil {
		return 0, err
	}
	start := len(r.out.B)
	if err := r.readValue(); err != nil {
		return 0, err
	}
	hole := holeKind(r.read(holeKindBits))
	if hole > fieldsHole {
		return 0, corrupt("a hole has the unknown kind %d", hole)
	}
	header := pieceHeader(len(r.out.B)-start, hole)
	copy(r.out.B[start-pieceHeaderSize:], header[:])
	return hole, nil
}
