package records

// A notice is a stored record without content that drops everything. The receiver
// of one empties the table of the other direction too, which is how a server ends
// the history of its client's requests.

// NoticeSize is the most that a notice adds to a payload.
const NoticeSize = 5

// AppendNotice is Forget, and tells the receiver at once. The payload may already
// hold what the latest Append added to it.
func (e *Encoder) AppendNotice(payload []byte) []byte {
	if len(payload) > 0 {
		payload = insertLength(payload, lastHeader(payload))
	}
	e.Forget() // It is told again, to whichever client a pooler gives the next payload.
	return appendHeader(payload, formStored, dropAll)
}

// IsNotice reports whether the rest of a payload is a notice.
func IsNotice(rest []byte) bool {
	return len(rest) == 1 && rest[0] == byte(formStored)|byte(dropAll)<<dropShift
}

// lastHeader returns the offset of the record that reaches to the payload's end.
func lastHeader(payload []byte) int {
	at := 0
	for {
		_, rest, _ := cutRecord(payload[at:])
		if len(rest) == 0 {
			return at
		}
		at = len(payload) - len(rest)
	}
}
