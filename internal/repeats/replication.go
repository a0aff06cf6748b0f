package repeats

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/pgpress/pgpress/internal/replication"
)

var holeOfField = [256]holeKind{
	replication.Position: positionHole, replication.SendTime: sendTimeHole,
	replication.CommitTime: commitTimeHole, replication.XID: xidHole,
}

// cutReplication cuts a CopyData of streaming replication. What follows the head is a
// change's tuples, or else one value.
func (m *cutMessage) cutReplication() (understood bool) {
	message, at := replication.Parse(m.body), 0
	for i := range len(message.Head) {
		field := replication.Field(message.Head[i])
		if field != replication.Text {
			m.addHole(at, at+field.Size(), holeOfField[field])
		}
		at += field.Size()
	}
	for tuples := 0; message.IsChange && tuples < 2; tuples++ {
		size, ok := measureTuple(m.body[at:])
		if !ok {
			break
		}
		m.addHole(at+replication.TupleHeaderSize, at+size, tupleHole)
		at += size
	}
	if at < len(m.body) {
		m.addHole(at, len(m.body), valueHole)
		if !message.IsChange {
			m.addLong(span{at, len(m.body)})
		}
	}
	return true
}

// measureTuple returns the size of the tuple that p begins with.
func measureTuple(p []byte) (size int, ok bool) {
	if len(p) < replication.TupleHeaderSize || !replication.IsMarker(p[0]) {
		return 0, false
	}
	size = replication.TupleHeaderSize
	for range countOf(p[1:]) {
		switch rest := p[size:]; {
		case len(rest) == 0:
			return 0, false
		case rest[0] == replication.NullTag, rest[0] == replication.UnchangedTag:
			size++
		case rest[0] != replication.TextTag && rest[0] != replication.BinaryTag,
			len(rest) < 1+lengthSize, binary.BigEndian.Uint32(rest[1:]) > uint32(len(rest)-1-lengthSize):
			return 0, false
		default:
			size += 1 + lengthSize + int(binary.BigEndian.Uint32(rest[1:]))
		}
	}
	return size, true
}

// tags are in the order of their codes. A tuple whose values all have one of the first two
// names it once. Any other has mixedTags, and then a code before each column.
const (
	tags      = "tbun"
	tagBits   = 2
	mixedTags = lastChoice
)

// nextColumn takes the first column from the valid columns at p[at:end], if there is one.
func nextColumn(p []byte, columns span) (tag byte, value, rest span) {
	if columns.start >= columns.end {
		return replication.NullTag, span{}, span{}
	}
	tag, value = p[columns.start], span{columns.start + 1, columns.start + 1}
	if tag == replication.TextTag || tag == replication.BinaryTag {
		value, _ = fieldAt(p, value.start)
	}
	return tag, value, span{value.end, columns.end}
}

// writeTuple writes columns, each below the same one of the tuple before.
func (w *recordWriter) writeTuple(tuple []byte) {
	var seen [256]bool
	for rest := (span{end: len(tuple)}); rest.start < rest.end; {
		var tag byte
		tag, _, rest = nextColumn(tuple, rest)
		seen[tag] = true
	}
	style := 0
	switch {
	case seen[replication.UnchangedTag], seen[replication.TextTag] && seen[replication.BinaryTag]:
		style = mixedTags
	case seen[replication.BinaryTag]:
		style = 1
	}
	w.writeChoice(style)
	start := atFieldBelow
	if len(w.tuple) == 0 {
		start = atField
	}
	for rest, restAbove := (span{end: len(tuple)}), (span{end: len(w.tuple)}); rest.start < rest.end; {
		var tag byte
		var value, above span
		tag, value, rest = nextColumn(tuple, rest)
		_, above, restAbove = nextColumn(w.tuple, restAbove)
		if style == mixedTags {
			w.write(uint64(strings.IndexByte(tags, tag)), tagBits)
		}
		switch {
		case tag == replication.TextTag, tag == replication.BinaryTag:
			w.writeValue(start, tuple[value.start:value.end], w.tuple[above.start:above.end])
		case style != mixedTags:
			w.writeSymbol(start, symbolNull)
		}
	}
	w.tuple = tuple
}

func (r *recordReader) readTuple() error {
	tuple := len(r.out.B) // A message's header lies before it, at the least.
	style, start, restAbove := r.readChoice(lastChoice), atFieldBelow, r.tuple
	if restAbove.start == restAbove.end {
		start = atField
	}
	for range countOf(r.out.B[tuple-countSize:]) {
		var above span
		_, above, restAbove = nextColumn(r.out.B, restAbove)
		tag := tags[style]
		if style == mixedTags {
			tag = tags[r.read(tagBits)]
		}
		at := len(r.out.B)
		if err := r.put(string(tag)); err != nil {
			return err
		}
		if tag == replication.NullTag || tag == replication.UnchangedTag {
			continue
		}
		if err := r.readFieldWithLength(start, above); err != nil {
			return err
		}
		if _, null := fieldAt(r.out.B, at+1); null {
			r.out.B = append(r.out.B[:at], replication.NullTag)
		}
	}
	r.tuple = span{tuple, len(r.out.B)}
	return nil
}

// counters hold the latest different numbers in each kind of hole, the newest first. A
// number is written as one of them, or as its difference from the nearest.
type counters [xidHole - positionHole + 1][lastChoice + 1]uint64

// alignmentBits are zero in nearly all positions of the WAL.
const alignmentBits = 3

func (c *counters) write(w *bitWriter, kind holeKind, number []byte) {
	recent, n := &c[kind-positionHole], integerOf(number, len(number))
	distance := func(i int) uint64 { return min(n-recent[i], recent[i]-n) }
	nearest := 0
	for i := range recent {
		if distance(i) < distance(nearest)/2 || distance(i) == 0 && distance(nearest) > 0 {
			nearest = i
		}
	}
	w.writeChoice(nearest)
	difference := int64(n - recent[nearest])
	w.writeFlag(difference != 0)
	if difference != 0 {
		if kind == positionHole {
			isAligned := difference%(1<<alignmentBits) == 0
			w.writeFlag(isAligned)
			if isAligned {
				difference >>= alignmentBits
			}
		}
		w.writeFlag(difference < 0)
		size := uint64(max(difference, -difference))
		highest := bits.Len64(size) - 1
		w.writeNumber(highest)
		w.writeWide(size, uint(highest))
	}
	c.note(kind, nearest, n)
}

func (c *counters) read(r *valueReader, kind holeKind) error {
	nearest := r.readChoice(lastChoice)
	n := c[kind-positionHole][nearest]
	if r.readFlag() {
		shift := 0
		if kind == positionHole && r.readFlag() {
			shift = alignmentBits
		}
		isNegative := r.readFlag()
		highest, err := r.readNumber()
		if err != nil || highest >= 64 {
			return corrupt("a difference has more than 64 bits")
		}
		difference := (1<<highest | r.readWide(uint(highest))) << shift
		if isNegative {
			difference = -difference
		}
		n += difference
	}
	c.note(kind, nearest, n)
	number := binary.BigEndian.AppendUint64(make([]byte, 0, 8), n)
	if kind == xidHole {
		number = number[4:]
	}
	return r.put(string(number))
}

func (c *counters) note(kind holeKind, nearest int, n uint64) {
	recent := &c[kind-positionHole]
	if recent[nearest] != n {
		nearest = len(recent) - 1
	}
	copy(recent[1:], recent[:nearest])
	recent[0] = n
}
