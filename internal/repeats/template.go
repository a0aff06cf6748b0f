package repeats

import "strings"

// A holeKind says what follows a piece of a template's text.
type holeKind uint8

const (
	noHole         holeKind = iota // the end of the message
	valueHole                      // any bytes
	nameHole                       // the name of a statement or portal
	parametersHole                 // a Bind's formats and parameters
	typesHole                      // a list of types
	countHole                      // a command's count of rows
	tupleHole                      // the columns of one of pgoutput's rows, whose count ends the text before it
	// These four are numbers of a replication stream.
	positionHole
	sendTimeHole
	commitTimeHole
	xidHole

	holeKindBits = 4
)

// A template is a message's type, and then its body as pieces of text. Each
// piece comes after three bytes with its length and the kind of hole behind it.
type template string

const (
	typeSize        = 1
	pieceHeaderSize = 3
	// shortenedSize is the text that a template has room for with any number of holes.
	shortenedSize = MaxTemplate - typeSize - pieceHeaderSize*(maxHoles+1)
)

func pieceHeader(length int, hole holeKind) [pieceHeaderSize]byte {
	return [...]byte{byte(length >> 8), byte(length), byte(hole)}
}

// nextPiece takes the first piece from what follows a template's type.
func nextPiece(pieces template) (text string, hole holeKind, rest template) {
	end := pieceHeaderSize + int(pieces[0])<<8 + int(pieces[1])
	return string(pieces[pieceHeaderSize:end]), holeKind(pieces[2]), pieces[end:]
}

// A hole is the place of a value in a message's body.
type hole struct {
	start, end int32
	kind       holeKind
}

// A cutMessage is a message whose values have been found. It stands for its
// template, which is built only when the table lacks it.
type cutMessage struct {
	typ   byte
	body  []byte
	holes []hole
	long  []span // the literals that are worth compressing, each by itself
}

// piece returns the text before hole i, or after the last hole.
func (m *cutMessage) piece(i int) ([]byte, holeKind) {
	start := int32(0)
	if i > 0 {
		start = m.holes[i-1].end
	}
	if i == len(m.holes) {
		return m.body[start:], noHole
	}
	return m.body[start:m.holes[i].start], m.holes[i].kind
}

func (m *cutMessage) valueSize() int {
	size := 0
	for _, h := range m.holes {
		size += int(h.end - h.start)
	}
	return size
}

func (m *cutMessage) templateSize() int {
	return typeSize + len(m.body) - m.valueSize() + pieceHeaderSize*(len(m.holes)+1)
}

func (m *cutMessage) template() template {
	var t strings.Builder
	t.Grow(m.templateSize())
	t.WriteByte(m.typ)
	for i := range len(m.holes) + 1 {
		text, hole := m.piece(i)
		header := pieceHeader(len(text), hole)
		t.Write(header[:])
		t.Write(text)
	}
	return template(t.String())
}

func (m *cutMessage) has(t template) bool {
	if t[0] != m.typ {
		return false
	}
	pieces := t[typeSize:]
	for i := range len(m.holes) + 1 {
		text, hole := m.piece(i)
		known, knownHole, rest := nextPiece(pieces)
		if hole != knownHole || string(text) != known {
			return false
		}
		pieces = rest
	}
	return true
}

// isWhole reports whether a template has no hole, and is just this message.
func (t template) isWhole(typ byte, body []byte) bool {
	if len(t) != typeSize+pieceHeaderSize+len(body) || t[0] != typ {
		return false
	}
	text, hole, _ := nextPiece(t[typeSize:])
	return hole == noHole && text == string(body)
}

// addHole marks a value that lies after all earlier ones. When the holes run
// out the last one grows, so that no value is left in the template.
func (m *cutMessage) addHole(start, end int, kind holeKind) {
	if len(m.holes) == maxHoles {
		m.holes[maxHoles-1].end = int32(end)
		return
	}
	m.holes = append(m.holes, hole{int32(start), int32(end), kind})
}

func (m *cutMessage) addLong(literal span) {
	if literal.end-literal.start >= minPacked {
		m.long = append(m.long, literal)
	}
}

// shorten makes a value of whatever does not fit in a template.
func (m *cutMessage) shorten() {
	if len(m.body) <= shortenedSize || m.templateSize() <= MaxTemplate {
		return
	}
	room := shortenedSize
	start := 0
	for i := 0; ; i++ {
		text, _ := m.piece(i)
		if len(text) > room {
			m.holes = m.holes[:i]
			m.addHole(start+room, len(m.body), valueHole)
			return
		}
		room -= len(text)
		start = int(m.holes[i].end)
	}
}
