// Package replication knows the layout of the CopyData messages of streaming replication,
// and of pgoutput's messages within them, in protocol versions 1 to 4.
//
// It only says where fields would lie. Its users reproduce any bytes that stand there, so a
// message that merely looks like one of these costs bytes and nothing else.
package replication

import (
	"bytes"
	"encoding/binary"
)

// A Field is a part of a message's head.
type Field byte

// The fields.
const (
	Text       Field = '.' // one byte, which seldom differs between messages of a kind
	Position   Field = 'p'
	SendTime   Field = 't'
	CommitTime Field = 'c'
	XID        Field = 'x'
)

// Size returns how many bytes a Field has.
func (f Field) Size() int {
	switch f {
	case Text:
		return 1
	case XID:
		return 4
	}
	return 8
}

// A Head lists the Fields that a message begins with.
type Head string

// Size returns how many bytes the Fields have.
func (h Head) Size() (size int) {
	for i := range len(h) {
		size += Field(h[i]).Size()
	}
	return size
}

const (
	xLogData  = 'w'
	keepalive = 'k'

	xLogDataHead Head = ".ppt"
	// payloadAt is where the WAL or the plugin's message begins in XLogData.
	payloadAt = 25

	change         = xLogDataHead + "....."
	streamedChange = xLogDataHead + ".x...."
)

// pgoutputHeads has, by their first byte, pgoutput's messages that begin or end a transaction or a part of one.
var pgoutputHeads = [256]Head{
	'B': xLogDataHead + ".pcx",    // Begin
	'C': xLogDataHead + "..ppc",   // Commit
	'S': xLogDataHead + ".x.",     // Stream Start
	'E': xLogDataHead + ".",       // Stream Stop
	'c': xLogDataHead + ".x.ppc",  // Stream Commit
	'A': xLogDataHead + ".xx",     // Stream Abort
	'b': xLogDataHead + ".ppcx",   // Begin Prepare
	'P': xLogDataHead + "..ppcx",  // Prepare
	'K': xLogDataHead + "..ppcx",  // Commit Prepared
	'p': xLogDataHead + "..ppcx",  // Stream Prepare
	'r': xLogDataHead + "..ppccx", // Rollback Prepared
}

// A Message is what the start of a CopyData's body shows.
type Message struct {
	Head Head // is empty for an unknown message
	// IsChange says that the head ends with a relation's id, and that tuples follow it.
	IsChange bool
}

// Parse takes the start of a body. The Head lies within it.
func Parse(body []byte) Message {
	var head Head
	switch {
	case len(body) == 0:
	case body[0] == keepalive:
		head = ".pt."
	case body[0] == 'r': // a standby's status
		head = ".pppt."
	case body[0] == 'h': // hot standby feedback
		head = ".tx....x...."
	case HasPayload(body):
		return parsePayload(body)
	}
	if len(body) != head.Size() {
		return Message{}
	}
	return Message{Head: head}
}

func parsePayload(body []byte) Message {
	const relationSize, xidSize = 4, 4
	switch kind := body[payloadAt]; {
	case !isChange(kind):
		if head := pgoutputHeads[kind]; head != "" && head.Size() <= len(body) && !isText(body) {
			return Message{Head: head}
		}
	case beginsTuple(body, payloadAt+1+relationSize):
		return Message{Head: change, IsChange: true}
	case beginsTuple(body, payloadAt+1+xidSize+relationSize):
		return Message{Head: streamedChange, IsChange: true}
	}
	return Message{Head: xLogDataHead}
}

// MayBeChange reports whether a body could be the start of a change, cut before Parse can tell.
func MayBeChange(start []byte) bool {
	return len(start) > 0 && len(start) <= streamedChange.Size()+TupleHeaderSize && start[0] == xLogData &&
		(len(start) <= payloadAt || isChange(start[payloadAt]))
}

func isChange(kind byte) bool { return kind == 'I' || kind == 'U' || kind == 'D' }

// Relation returns the id of the table that a change is to.
func (m Message) Relation(body []byte) uint32 {
	return binary.BigEndian.Uint32(body[m.Head.Size()-4:])
}

// A tuple is a marker, a count of 16 bits, and for each column a tag. Some tags are
// followed by a length of 32 bits and a value.
const (
	TupleHeaderSize = 3

	NullTag      = 'n'
	UnchangedTag = 'u'
	TextTag      = 't'
	BinaryTag    = 'b'
)

// IsMarker reports whether a tuple may begin with b: the new row, the old row or its key.
func IsMarker(b byte) bool { return b == 'N' || b == 'O' || b == 'K' }

func beginsTuple(body []byte, at int) bool {
	return at+TupleHeaderSize < len(body) && IsMarker(body[at]) && bytes.IndexByte([]byte("nutb"), body[at+TupleHeaderSize]) >= 0
}

// HasPayload reports whether a body is XLogData with at least one byte of WAL or of a plugin's.
func HasPayload(body []byte) bool { return len(body) > payloadAt && body[0] == xLogData }

// isText tells the payload of a plugin such as test_decoding from pgoutput's or from WAL.
func isText(body []byte) bool {
	const enough = 64
	return len(body) > payloadAt+len("BEGIN") && bytes.IndexByte(body[payloadAt:min(len(body), payloadAt+enough)], 0) < 0
}

// LooksLogical guesses from a stream's first payload that it is no WAL.
func LooksLogical(body []byte) bool {
	m := Parse(body)
	return m.IsChange || m.Head.Size() == len(body) || isText(body)
}

// jsonBoundaries are how wal2json begins what starts or ends a transaction. The BEGIN and
// COMMIT of test_decoding have the first letters of pgoutput's.
var jsonBoundaries = []string{`{"action":"B"`, `{"action":"C"`, `{"xid"`, `{"nextlsn"`, `{"timestamp"`, `{"change"`, "{\n"}

// IsBoundary reports whether a message of a logical stream begins or ends a transaction, or a streamed part of one.
func IsBoundary(body []byte) bool {
	if !HasPayload(body) {
		return false
	}
	payload := body[payloadAt:]
	if payload[0] != '{' {
		return pgoutputHeads[payload[0]] != ""
	}
	for _, start := range jsonBoundaries {
		if len(payload) >= len(start) && string(payload[:len(start)]) == start {
			return true
		}
	}
	return false
}
