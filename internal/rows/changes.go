package rows

import (
	"github.com/pgpress/pgpress/internal/replication"
	"github.com/pgpress/pgpress/internal/wire"
)

// ScanChanges marks the CopyData messages of logical replication, for AppendScanned.
func (e *Encoder) ScanChanges(s wire.Stretch) {
	m := e.beginScan()
	c := &e.changes
	for at, piece := range s.Pieces() {
		c.begin(m, s.Bytes[:at+len(piece.Body)], at, piece.First)
		if piece.First {
			m.length(at)
			c.markHead(piece.Body)
		}
		c.markRest()
	}
	c.end()
}

func (e *Encoder) beginScan() *marks {
	e.marks = borrow(&spareMarks)
	e.marks.all = e.marks.all[:0]
	return e.marks
}

// changes follows pgoutput's messages. A relation's id is the key of its table. The heads of all
// changes share one table, and each other kind of message has its own.
type changes struct {
	cursor
	next     changePart
	relation slot // the next column
	width    int
}

type changePart uint8

const (
	unknownPart changePart = iota
	payload                // of a message that is no change
	tupleMarker
	tupleCount
	columnTag
	columnValue
)

// PostgreSQL publishes no relation with an id as low as these.
const (
	changeHeads = 0
	otherHeads  = 1 // plus the size of the head
	payloads    = 255
)

func (c *changes) markHead(body []byte) {
	message := replication.Parse(body)
	head := slot{table: otherHeads + uint32(message.Head.Size())}
	c.next = payload
	if message.IsChange {
		head.table, c.relation.table, c.next = changeHeads, message.Relation(body), tupleMarker
	}
	var previous []byte
	for i := range len(message.Head) {
		field := replication.Field(message.Head[i])
		end := c.at + field.Size()
		switch number := c.piece[c.at:end]; {
		case field == replication.Text:
		case string(number) == string(previous):
			c.add(putAgain, c.at, end)
		default:
			c.value(head, c.at, end)
			previous = number
		}
		if field != replication.Text {
			head.column++
		}
		c.at = end
	}
	if !message.IsChange && replication.MayBeChange(body) {
		c.next = unknownPart // Its columns must not become one value.
	}
}

func (c *changes) markRest() {
	for c.left() > 0 {
		switch b := c.piece[c.at]; c.next {
		case payload:
			c.take(slot{table: payloads}, c.left())
		case tupleMarker:
			if c.next = unknownPart; replication.IsMarker(b) {
				c.at++
				c.next = tupleCount
			}
		case tupleCount:
			if count, ok := c.number(countSize); ok {
				c.width, c.relation.column = int(count), -1
				c.nextColumn()
			}
		case columnTag:
			c.markColumn(b)
		case columnValue:
			if c.field(putField, c.relation, c.at) {
				c.nextColumn()
			}
		default:
			c.giveUp()
		}
	}
}

func (c *changes) markColumn(tag byte) {
	switch tag {
	case replication.NullTag:
		c.at++
		c.cell(putTagged, c.relation, c.at-1, c.at, c.at, c.at, true)
		c.nextColumn()
	case replication.UnchangedTag:
		c.at++
		c.nextColumn()
	case replication.TextTag, replication.BinaryTag:
		c.at++
		if c.next = columnValue; c.field(putTagged, c.relation, c.at-1) {
			c.nextColumn()
		}
	default:
		c.next = unknownPart
	}
}

func (c *changes) nextColumn() {
	c.next = columnTag
	if c.relation.column++; c.relation.column == c.width {
		c.next = tupleMarker
	}
}
